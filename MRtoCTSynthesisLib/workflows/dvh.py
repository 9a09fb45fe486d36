"""`mr2ct dvh` and `mr2ct gamma`: doses that are already calculated."""

from collections.abc import Sequence
from typing import Any

from ..core.origin import Origin, require_together
from ..core.structures import origins_of
from ..dose.comparison import DoseComparison
from ..dose.dvh import METRICS, histograms
from ..dose.gamma import Criteria, Gamma, gamma_index
from ..io.doses import Dose, read_dose
from ..io.structures import Structures, structures_of
from ..io.volumes import ImageSource, read_mask


def dvh(
    dose: ImageSource | Dose,
    structures: Structures,
    against: ImageSource | Dose | None = None,
    metrics: Sequence[str] = (),
    scale: float | None = None,
    criteria: Criteria = Criteria(),  # noqa: B008
) -> DoseComparison:
    """Make the dose-volume histograms of one dose, or compare two.

    Args:
        dose: An RTDOSE file or a volume, in Gy. Of two doses it is the reference, on the CT.
        structures: An RTSTRUCT, a label map or a folder of masks, or what `read_structures` made of one.
        against: The dose on the synthetic CT.
        metrics: Further ones besides the usual, such as "D2cc" or "V20Gy".
        scale: For doses that are not in Gy, the Gy for each stored unit.
        criteria: Of the gamma index.

    Returns:
        The DVHs and, for two doses, their differences and gamma.

    Raises:
        UserError: A file cannot be read, or the doses and the structures do not belong together.

    Example:
        >>> import SimpleITK as sitk
        >>> from MRtoCTSynthesisLib.core.structures import MaskStructure
        >>> even_dose = sitk.Image([20, 20, 20], sitk.sitkFloat32) + 2
        >>> cube = sitk.ConstantPad(sitk.Image([10, 10, 10], sitk.sitkUInt8) + 1, [0] * 3, [5] * 3)
        >>> result = dvh(even_dose, [MaskStructure("Cube", cube)])
        >>> result.table()[2]
        ['Cube', 'Dmean (Gy)', '2.000']
    """
    regions = structures_of(structures)
    doses = _read_doses(dose, against)
    require_together({}, _origins_of(doses) | origins_of(regions))
    doses = [one.in_gray(scale) for one in doses]
    dvhs = histograms(doses, regions)
    index = None if against is None else gamma_index(doses[0], doses[1], criteria)
    all_metrics = tuple(dict.fromkeys((*METRICS, *metrics)))
    return DoseComparison(doses, dvhs, all_metrics, index)


def gamma(
    reference: ImageSource | Dose, evaluated: ImageSource | Dose, mask: ImageSource | None = None, **criteria: Any
) -> Gamma:
    """Find the gamma index of one dose against another.

    Args:
        reference: An RTDOSE file or a volume. Its voxels are tested.
        evaluated: The dose that is searched around each of them.
        mask: Only these voxels are tested.
        criteria: `percent` (2), `distance` in mm (2), `threshold` in percent of the maximum (10), and `local` (False).

    Returns:
        The map and the pass rate.

    Raises:
        UserError: A file cannot be read, or the doses do not belong together.

    Example:
        >>> import SimpleITK as sitk
        >>> dose = sitk.Image([8, 8, 8], sitk.sitkFloat32) + 50
        >>> gamma(dose, dose * 1.01).pass_rate, gamma(dose, dose * 1.03).pass_rate
        (100.0, 0.0)
    """
    region = None if mask is None else read_mask(mask)
    doses = _read_doses(reference, evaluated)
    require_together({}, _origins_of(doses))
    return gamma_index(doses[0], doses[1], Criteria(**criteria), region)


def _read_doses(first: ImageSource | Dose, second: ImageSource | Dose | None) -> list[Dose]:
    doses = [read_dose(source) for source in (first, second) if source is not None]
    doses[0].check_comparable(doses[-1])
    return doses


def _origins_of(doses: Sequence[Dose]) -> dict[str, Origin]:
    return {name: dose.origin for name, dose in zip(("dose", "second dose"), doses, strict=False)}
