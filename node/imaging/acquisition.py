"""What a header says about how an image was taken."""

from dataclasses import dataclass

from pydicom import Dataset, uid

from node.imaging.attributes import calendar_date, clock_time, text, values
from node.imaging.orientation import turn_from_header
from node.imaging.patient import read_given
from node.imaging.spacing import Spacing, read_spacing, scale_range
from node.imaging.views import read_laterality, read_modifiers, read_view
from processing.views import DISPLACED, Exposure, Given


@dataclass(frozen=True)
class Defaults:
    """What the user supplies for research files. A header that has its own value wins."""

    spacing_mm: float | None = None
    laterality: str = ""
    view: str = ""
    given: Given = Given()  # noqa: RUF009 - frozen
    """This alone wins over the header."""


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
    is_partial: bool
    taken_at: str
    """Date and time as in DICOM, as far as they are known."""
    given: Given
    device: str = ""
    """Its detector, pixel size and kind of processing: what shares a noise profile."""
    scale_range: tuple[float, float] = (1.0, 1.0)

    @property
    def exposure(self) -> Exposure:
        """What the analysis of a study needs of all this."""
        return Exposure(
            side=self.laterality,
            view=self.view,
            modifiers=self.modifiers,
            is_partial=self.is_partial,
            is_raw=self.is_raw,
            # An implant-displaced view has it pushed out of the picture.
            declares_implant=self.has_implant and DISPLACED not in self.modifiers,
            is_oriented=bool(turn_from_header(self.patient_orientation, self.laterality)),
            taken_at=self.taken_at,
        )

    @property
    def label(self) -> str:
        """The view as a reader names it, such as "L MLO"."""
        return " ".join((self.laterality or "?", self.view or "view unknown", *self.modifiers))


def read_acquisition(dataset: Dataset, defaults: Defaults = NO_DEFAULTS) -> Acquisition:
    """Read the header; the pixels are not touched."""
    size_mm = defaults.spacing_mm
    spacing = read_spacing(dataset) or (Spacing(size_mm, size_mm, "given") if size_mm else None)
    is_raw = (
        dataset.get("SOPClassUID") == uid.DigitalMammographyXRayImageStorageForProcessing
        or text(dataset, "PresentationIntentType") == "FOR PROCESSING"
    )
    return Acquisition(
        laterality=read_laterality(dataset) or defaults.laterality,
        view=read_view(dataset) or defaults.view,
        modifiers=read_modifiers(dataset),
        spacing=spacing,
        patient_orientation=tuple(v.strip().upper() for v in values(dataset, "PatientOrientation")),
        is_raw=is_raw,
        has_implant=text(dataset, "BreastImplantPresent") == "YES",
        is_partial=text(dataset, "PartialView") == "YES",
        taken_at=_taken_at(dataset),
        given=read_given(dataset, defaults.given),
        device=_device(dataset, spacing, is_raw),
        scale_range=scale_range(dataset, spacing),
    )


def _device(dataset: Dataset, spacing: Spacing | None, is_raw: bool) -> str:
    processing = text(dataset, "AcquisitionDeviceProcessingCode") or text(
        dataset, "AcquisitionDeviceProcessingDescription"
    )
    parts = [
        text(dataset, "Manufacturer"),
        text(dataset, "ManufacturerModelName"),
        text(dataset, "DetectorID") or text(dataset, "DeviceSerialNumber"),
        "raw" if is_raw else processing,
        f"{max(spacing.x_mm, spacing.y_mm):.2f} mm" if spacing else "",
    ]
    return "".join(filter(str.isprintable, ", ".join(filter(None, parts))))


def _taken_at(dataset: Dataset) -> str:
    for event in ("Acquisition", "Content", "Series"):
        day = calendar_date(dataset, f"{event}Date") or calendar_date(dataset, "StudyDate")
        if time := clock_time(dataset, f"{event}Time"):
            return f"{day:%Y%m%d}{time}" if day else time
    return ""
