"""What a header says about how an image was taken."""

from dataclasses import dataclass

from pydicom import Dataset, uid

from node.imaging.attributes import text, values
from node.imaging.spacing import Spacing, read_spacing
from node.imaging.views import read_laterality, read_modifiers, read_view


@dataclass(frozen=True)
class Defaults:
    """What the user supplies for research files. A header that has its own value wins."""

    spacing_mm: float | None = None
    laterality: str = ""
    view: str = ""


NO_DEFAULTS = Defaults()


@dataclass(frozen=True)
class Acquisition:
    """Side, view and geometry of one image. Empty text means unknown."""

    laterality: str
    view: str
    modifiers: tuple[str, ...]
    spacing: Spacing | None
    patient_orientation: tuple[str, ...]
    is_raw: bool
    has_implant: bool

    @property
    def label(self) -> str:
        """The view as a reader names it, such as "L MLO"."""
        return " ".join((self.laterality or "?", self.view or "view unknown", *self.modifiers))


def read_acquisition(dataset: Dataset, defaults: Defaults = NO_DEFAULTS) -> Acquisition:
    """Read the header; the pixels are not touched."""
    size_mm = defaults.spacing_mm
    return Acquisition(
        laterality=read_laterality(dataset) or defaults.laterality,
        view=read_view(dataset) or defaults.view,
        modifiers=read_modifiers(dataset),
        spacing=read_spacing(dataset) or (Spacing(size_mm, size_mm, "given") if size_mm else None),
        patient_orientation=tuple(v.strip().upper() for v in values(dataset, "PatientOrientation")),
        is_raw=dataset.get("SOPClassUID") == uid.DigitalMammographyXRayImageStorageForProcessing
        or text(dataset, "PresentationIntentType") == "FOR PROCESSING",
        has_implant=text(dataset, "BreastImplantPresent") == "YES",
    )
