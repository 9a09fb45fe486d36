"""Result nodes. Each remembers its role and the node that it was made from, so a second run finds and updates it."""

from collections.abc import Sequence

import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from .images import Node, set_image

ROLE = "MRtoCTSynthesis.Role"
SOURCE = "MRtoCTSynthesis.Source"
SCALAR_VOLUME = "vtkMRMLScalarVolumeNode"


def results_of(source: Node) -> list[Node]:
    scene = slicer.mrmlScene
    nodes = (scene.GetNthNode(index) for index in range(scene.GetNumberOfNodes()))
    return [node for node in nodes if node.GetAttribute(ROLE) and node.GetNodeReference(SOURCE) is source]


def find_result(source: Node, role: str) -> Node | None:
    return next((node for node in results_of(source) if node.GetAttribute(ROLE) == role), None)


def result_node(source: Node, role: str, node_class: str, title: str) -> Node:
    node = find_result(source, role)
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass(node_class, unique_name(f"{source.GetName()} {title}"))
        adopt(node, source, role)
    return node


def result_volume(source: Node, role: str, title: str, image: sitk.Image, node_class: str = SCALAR_VOLUME) -> Node:
    """`image` is in the coordinates of the volume `source`."""
    node = result_node(source, role, node_class, title)
    set_image(node, image, source)
    node.CreateDefaultDisplayNodes()
    return node


def result_table(source: Node, role: str, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Node:
    node = result_node(source, role, "vtkMRMLTableNode", title)
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for index, name in enumerate(distinct(header)):
            column = vtk.vtkStringArray()
            column.SetName(name)
            for row in rows:
                column.InsertNextValue(row[index])
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
    return node


def distinct(names: Sequence[str]) -> list[str]:
    """Tables and plots find a column by its name, and two segments may share one."""
    return [f"{name} ({count + 1})" if (count := names[:at].count(name)) else name for at, name in enumerate(names)]


def adopt(node: Node, source: Node, role: str) -> None:
    """Mark the node as a result, and put it beside its source in the subject hierarchy."""
    node.SetAttribute(ROLE, role)
    node.SetNodeReferenceID(SOURCE, source.GetID())
    if node.IsA("vtkMRMLStorableNode"):
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        source_item = hierarchy.GetItemByDataNode(source)
        hierarchy.CreateItem(hierarchy.GetItemParent(source_item) if source_item else hierarchy.GetSceneItemID(), node)


def remove_results(source: Node, keep: Sequence[str] = ()) -> None:
    for node in results_of(source):
        if node.GetAttribute(ROLE) not in keep:
            remove_result(node)


def remove_result(node: Node | None) -> None:
    if node is None:
        return
    remove_results(node)
    parts = [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
    if node.IsA("vtkMRMLDisplayableNode"):
        parts += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    for part in (node, *parts):
        if part is not None and part.GetScene() is not None:
            slicer.mrmlScene.RemoveNode(part)


def unique_name(name: str) -> str:
    return str(slicer.mrmlScene.GenerateUniqueName(name) if slicer.mrmlScene.GetFirstNodeByName(name) else name)


def require_in_scene(*nodes: Node | None) -> None:
    for node in nodes:
        if node is not None and node.GetScene() is None:
            raise UserError(_('"{name}" was deleted during the run. Nothing was changed.').format(name=node.GetName()))
