"""A synthetic image with all that is known of it, and its way into a planning system."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.findings import Kind, has_kind
from ..core.geometry import Grid, in_axial_order
from ..core.origin import USUAL_KVP, HasOrigin, Origin, require_together
from ..core.structures import Structure, origins_of
from ..io.atomic import check_new_folder, whole_output
from ..io.dicom.export import axial, write_ct_series, write_rtstruct
from ..io.dicom.identity import NewPatient, identity_of
from ..io.dicom.volume import source_header
from ..io.limits import check_size
from ..io.stamps import origin_of
from ..preprocessing.hounsfield import why_not_hu

_SAME_PLACE_MM = 0.25  # Formats round an image's position, but by less than this.


@dataclass(frozen=True)
class Prediction(HasOrigin):
    """What a model has made of one patient's scan.

    Attributes:
        image: The synthetic image, on the grid of the first input. Its metadata hold its origin.
        source: The MR that it was made from. An export takes the patient from its DICOM files.
        uncertainty: How large the error may be at each voxel, in the image's unit, if that was asked for.
    """

    image: sitk.Image
    source: sitk.Image | None = None
    uncertainty: sitk.Image | None = None

    @property
    def origin(self) -> Origin:
        """The patient, the model, the tube voltage and the findings."""
        return origin_of(self.image)

    @property
    def training_patient(self) -> bool:
        """Whether the model was trained on this very scan."""
        return has_kind(self.findings, Kind.TRAINING_PATIENT)

    def export_dicom(
        self, folder: str | Path, patient: NewPatient | None = None, structures: Sequence[Structure] = ()
    ) -> list[str]:
        """Write the image as a DICOM CT series.

        Args:
            folder: A new or empty folder.
            patient: Who it is, for an MR that did not come from DICOM.
            structures: To be written beside the series as an RTSTRUCT. They lie on the MR.

        Returns:
            Remarks on whatever had to be filled in.

        Raises:
            UserError: The image is not in HU, the patient is not known, or the parts do not belong together.
        """
        folder = Path(folder)
        check_new_folder(folder)
        self._check_is_ct()
        header = None if self.source is None else source_header(self.source)
        identity, remarks = identity_of(header, patient)
        if header is not None:
            self._check_against_source(structures)
        if self.origin.kvp is None:
            remarks.append(
                f"The training CTs have no one known kVp. The series states {USUAL_KVP:g}: check the HU table."
            )
        image = axial(self.image)
        check_size("The axial series", image.GetSize(), image.GetSpacing())
        with whole_output(folder) as temporary:
            temporary.mkdir()
            slices = write_ct_series(temporary, image, identity, self.origin)
            if structures:
                write_rtstruct(temporary / "RS.dcm", structures, Grid.of(image), slices, identity)
        return remarks

    def _check_is_ct(self) -> None:
        reason = why_not_hu(self.image) if self.origin.is_ct else "its model makes another MR contrast"
        if reason:
            raise UserError(f"The image cannot be exported as a CT, because it is not in HU: {reason}.")

    def _check_against_source(self, structures: Sequence[Structure]) -> None:
        of_source = origin_of(self.source)
        require_together({"synthetic CT": self.origin, "MR": of_source})
        require_together({"MR": of_source}, origins_of(structures))
        own_corners = Grid.of(in_axial_order(self.image)).corners()
        source_corners = Grid.of(in_axial_order(self.source)).corners()
        if abs(own_corners - source_corners).max() > _SAME_PLACE_MM:
            raise UserError(
                "The image does not lie where its DICOM MR does: one was cropped, resampled or moved by a hardened "
                "transform. Load the MR again, and synthesize from it as it is."
            )
