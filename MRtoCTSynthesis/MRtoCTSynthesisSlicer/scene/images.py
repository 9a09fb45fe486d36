"""Volumes and segments as SimpleITK images, and back. The one place where Slicer's RAS meets the library's LPS."""

from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util import numpy_support

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import Grid, voxels_of

Node: TypeAlias = Any  # The wrapped MRML classes carry no types.

_SWAP = np.diag([-1.0, -1.0, 1.0, 1.0])  # RAS to LPS, and back.
_SHEAR_TOLERANCE = 1e-4  # Axes whose cosines are within this of zero are at right angles, but for rounding.


def image_of(volume: Node, frame: Node | None = None, outside: float = 0) -> sitk.Image:
    """Copy a volume out of the scene.

    Args:
        volume: A scalar volume node.
        frame: The volume in whose untransformed coordinates the copy is given. By default that is `volume` itself.
        outside: The value beyond the volume, if a warping transform between the two makes it necessary to resample.

    Raises:
        UserError: The volume is missing, empty or in colour.
    """
    if volume is None or volume.GetImageData() is None or not volume.GetImageData().GetNumberOfPoints():
        raise UserError(_("A volume is missing or has no voxels. Load it, or choose another."))
    if volume.GetImageData().GetNumberOfScalarComponents() > 1:
        raise UserError(
            _('"{name}" has several values a voxel. Choose a greyscale volume.').format(name=volume.GetName())
        )
    return _in_frame(_oriented_voxels(volume), volume, frame or volume, interpolate=True, outside=outside)


def segment_image(segmentation: Node, segment_id: str, frame: Node) -> sitk.Image | None:
    """A mask of one segment, in the coordinates of the volume `frame`. None if the segment has no voxels."""
    labelmap = slicer.vtkOrientedImageData()
    segmentation.CreateBinaryLabelmapRepresentation()
    if not segmentation.GetBinaryLabelmapRepresentation(segment_id, labelmap):
        raise UserError(_('"{name}" cannot be turned into a label map.').format(name=segmentation.GetName()))
    if labelmap.IsEmpty():
        return None
    return _in_frame(labelmap, segmentation, frame, interpolate=False, outside=0)


def set_image(volume: Node, image: sitk.Image, frame: Node | None = None) -> None:
    """Give a volume node the voxels and the grid of an image.

    The image is in the coordinates of the volume `frame`, and so goes under the same transform as that.
    """
    volume.SetIJKToRASMatrix(_index_to_ras(Grid.of(image)))
    slicer.util.updateVolumeFromArray(volume, voxels_of(image))
    volume.SetAndObserveTransformNodeID(frame.GetTransformNodeID() if frame else None)


def as_labelmap(mask: sitk.Image) -> Any:
    """A copy of a mask as the `vtkOrientedImageData` that a segment holds."""
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(mask.GetSize())
    labelmap.GetPointData().SetScalars(numpy_support.numpy_to_vtk(voxels_of(mask).ravel(), deep=True))
    labelmap.SetImageToWorldMatrix(_index_to_ras(Grid.of(mask)))
    return labelmap


def world_to_indices(volume: Node, points: np.ndarray) -> np.ndarray:
    """Continuous z, y, x indices of (n, 3) world points."""
    to_local = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, volume.GetParentTransformNode(), to_local)
    to_index = vtk.vtkMatrix4x4()
    volume.GetRASToIJKMatrix(to_index)
    local_points = [to_local.TransformPoint(point) for point in points]
    indices = np.array([to_index.MultiplyPoint((*point, 1)) for point in local_points])
    return indices[:, 2::-1]


def central_point(mask: sitk.Image, frame: Node) -> np.ndarray | None:
    """In world coordinates, the voxel of the mask that is nearest to its centre of mass. None for an empty mask.

    The centre itself may lie outside, as that of two kidneys does. `mask` is in the coordinates of the volume `frame`.
    """
    points = Grid.of(mask).points(np.argwhere(voxels_of(mask))[:, ::-1])
    if not len(points):
        return None
    nearest = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    world = np.zeros(3)
    frame.TransformPointToWorld(_SWAP[:3, :3] @ nearest, world)
    return world


def _index_to_ras(grid: Grid) -> Any:
    matrix = np.eye(4)
    matrix[:3, :3] = grid.direction * grid.spacing
    matrix[:3, 3] = grid.origin
    return slicer.util.vtkMatrixFromArray(_SWAP @ matrix)


def _oriented_voxels(volume: Node) -> Any:
    oriented = slicer.vtkOrientedImageData()
    oriented.ShallowCopy(volume.GetImageData())
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    oriented.SetImageToWorldMatrix(matrix)
    return oriented


def _in_frame(voxels: Any, node: Node, frame: Node, *, interpolate: bool, outside: float) -> sitk.Image:
    """The voxels of `node` in the coordinates of `frame`. They are resampled only where moving their grid won't do."""
    to_frame = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        node.GetParentTransformNode(), frame.GetParentTransformNode(), to_frame
    )
    linear = vtk.vtkTransform()
    if slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(to_frame, linear):
        grid = _grid_of(voxels, slicer.util.arrayFromVTKMatrix(linear.GetMatrix()))
        shear = np.abs(grid.direction.T @ grid.direction - np.eye(3)).max()
        if node is frame or shear < _SHEAR_TOLERANCE:
            return grid.image(_array_of(voxels))
    # A sheared or warped grid is not a grid any more.
    return _resampled(voxels, to_frame, _oriented_voxels(frame), interpolate, outside)


def _resampled(voxels: Any, to_reference: Any, reference: Any, interpolate: bool, outside: float) -> sitk.Image:
    reference_to_ras = vtk.vtkMatrix4x4()
    reference.GetImageToWorldMatrix(reference_to_ras)
    ras_to_index = vtk.vtkMatrix4x4()
    voxels.GetWorldToImageMatrix(ras_to_index)
    # VTK looks up each voxel of the output in the input, so the transform runs from indices to indices, backwards.
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    chain.Concatenate(reference_to_ras)
    chain.Concatenate(to_reference.GetInverse())
    chain.Concatenate(ras_to_index)

    plain = vtk.vtkImageData()
    plain.SetExtent(voxels.GetExtent())
    plain.GetPointData().SetScalars(voxels.GetPointData().GetScalars())
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(plain)
    reslice.SetResliceTransform(chain)
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(reference.GetExtent())
    reslice.SetInterpolationMode(vtk.VTK_RESLICE_LINEAR if interpolate else vtk.VTK_RESLICE_NEAREST)
    reslice.SetBackgroundLevel(outside)
    reslice.Update()
    return _grid_of(reference, np.eye(4)).image(_array_of(reslice.GetOutput()))


def _grid_of(voxels: Any, moved_by: np.ndarray) -> Grid:
    to_ras = vtk.vtkMatrix4x4()
    voxels.GetImageToWorldMatrix(to_ras)
    matrix = _SWAP @ moved_by @ slicer.util.arrayFromVTKMatrix(to_ras)
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    origin = matrix[:3] @ [*voxels.GetExtent()[::2], 1]
    return Grid(np.array(voxels.GetDimensions()), spacing, origin, matrix[:3, :3] / spacing)


def _array_of(voxels: Any) -> np.ndarray:
    return numpy_support.vtk_to_numpy(voxels.GetPointData().GetScalars()).reshape(voxels.GetDimensions()[::-1])
