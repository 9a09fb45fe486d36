"""A brain scan with the intensities of another."""

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, in_axial_order, resample
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..io.cohort import Case
from ..io.volumes import ImageSource, describe, read_volume
from ..preprocessing.brain_intensities import BrainScan, match_histogram, match_white_matter_peak, merge_synthetic
from ..preprocessing.hounsfield import looks_like_ct
from .train import train

NORMALIZATIONS = ("psi-clone", "white-matter-peak", "histogram")
_CLONING_SAMPLES = 150_000  # The voxels of the reference that Psi-CLONE's forest is trained on.


def normalize(
    scan: ImageSource,
    like: ImageSource | None = None,
    method: str = "psi-clone",
    sequence: str | None = None,
    progress: Progress | None = None,
) -> sitk.Image:
    """Give a brain MR the intensities of another of the same weighting. Either may have its skull.

    Args:
        scan: The MR to normalise, as a path or an image.
        like: The reference MR. Only "white-matter-peak" can do without, and then puts that peak at 1000.
        method: One of `NORMALIZATIONS`. docs/contrasts.md compares them.
        sequence: For "psi-clone", the scan's kind of pulse sequence: "spgr", "mprage" or "t2". By default it is "t2"
            if CSF is bright, and "spgr" if it is dark.
        progress: Gets reports, and may cancel the work.

    Returns:
        A float32 image on the scan's grid, in the units of `like`.

    Raises:
        UserError: If the method is unknown or lacks its reference, an image is no MR of a brain, or CSF is bright in
            one scan and dark in the other.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> scan = head_phantom(0, (3, 3, 3)).mr
        >>> reference = head_phantom(1, (3, 3, 3)).mr
        >>> normalize(scan, like=reference, method="histogram").GetSize() == scan.GetSize()
        True
    """
    if method not in NORMALIZATIONS:
        raise UserError(f"There is no normalisation {method!r}. Choose from {', '.join(NORMALIZATIONS)}.")
    if like is None and method != "white-matter-peak":
        raise UserError(f"{method} needs a scan to be like. Give one, or choose white-matter-peak.")
    image = read_volume(scan, "MR")
    if like is None:
        result = match_white_matter_peak(_read_brain(image), None)
    else:
        subject, reference = parallel_map(_read_brain, [image, like])
        result = _match(subject, reference, method, sequence, progress or Progress())
    return resample(result, Grid.of(image), nearest=True)  # Back to the scan's own order of axes.


def _read_brain(source: ImageSource) -> BrainScan:
    image = in_axial_order(read_volume(source, "MR"))
    if looks_like_ct(image):
        raise UserError(f"{describe(source)} is a CT. Only MR scans are normalised.")
    return BrainScan.of(image)


def _match(scan: BrainScan, reference: BrainScan, method: str, sequence: str | None, progress: Progress) -> sitk.Image:
    if scan.tissues.bright_csf != reference.tissues.bright_csf:
        raise UserError("CSF is bright in one scan and dark in the other. To change the contrast, use a model.")
    if method == "white-matter-peak":
        return match_white_matter_peak(scan, reference)
    if method == "histogram":
        return match_histogram(scan, reference)
    return merge_synthetic(scan, reference, _synthesize_like(scan, reference, sequence, progress))


def _synthesize_like(scan: BrainScan, reference: BrainScan, sequence: str | None, progress: Progress) -> sitk.Image:
    """Run Psi-CLONE with the reference as its only atlas, and as that atlas's target."""
    usual_sequence = "t2" if scan.tissues.bright_csf else "spgr"
    model = train(
        [Case("reference", [reference.image], reference.image)],
        method="psi-clone",
        inputs=["scan"],
        target="scan",
        aligned=True,
        sequence=sequence or usual_sequence,
        samples=_CLONING_SAMPLES,
        scales=1,
        progress=progress.part(0.2),
    )
    return model.predict(scan.image, progress=progress.part(0.8).silent())
