"""`mr2ct report`: one patient's results against tolerances."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import SimpleITK as sitk

from ..core.findings import Finding, Kind
from ..core.origin import require_together
from ..dose.comparison import DoseComparison
from ..evaluation.comparison import ComparedImages
from ..io.stamps import origin_of
from ..reporting.patient_page import PatientResults, write_patient_page
from ..reporting.verdict import judge


def write_report(
    path: str | Path,
    comparison: ComparedImages,
    dose: DoseComparison | None = None,
    target: str | None = None,
    mr: sitk.Image | None = None,
    flags: Sequence[str | Finding] = (),
    tolerances: Mapping[str, float] | None = None,
    title: str = "Synthetic CT report",
) -> str:
    """Judge one patient's results, and write them as a web page.

    Args:
        path: The page. Its tables also go into the folder NAME-tables beside it, as CSV.
        comparison: From `compare`.
        dose: From `recalculate` or `dvh`. Without it the report gives no pass.
        target: The name of the structure whose dose is checked.
        mr: Shown beside the CT.
        flags: Remarks or findings of your own. They are added to those of the synthetic CT, and replace none.
        tolerances: Changes to "mae" (100 HU), "dose" (2%) and "gamma" (95%).
        title: Of the page.

    Returns:
        The verdict as a sentence, which starts with "Pass", "Fail" or "No verdict".

    Raises:
        UserError: The parts do not belong together, or the page cannot be written.

    Example:
        >>> import tempfile
        >>> from MRtoCTSynthesisLib import compare
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> ct = head_phantom(0, (4, 4, 4)).ct
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_report(f"{folder}/patient.html", compare(ct + 10, ct, alignment="none"))
        'No verdict: no dose was compared.'
    """
    if mr is not None:
        require_together(comparison.origins | {"MR": origin_of(mr)})
    origin = comparison.origin
    if dose is not None:
        require_together(comparison.origins, {"dose": dose.doses[0].origin})
        origin = origin.with_findings(dose.findings)
    for flag in flags:
        if isinstance(flag, Finding):
            origin = origin.with_findings([flag])
        elif flag not in origin.flags:  # A caller may hand back the image's own flags, which are shown once.
            origin = origin.with_findings([Finding(Kind.USERS_REMARK, (flag,))])

    scores = comparison.scores()
    verdict = judge(scores.mae, dose, target, origin.findings, tolerances or {})
    write_patient_page(Path(path), title, PatientResults(verdict, origin, comparison, scores, dose, mr))
    return verdict.sentence
