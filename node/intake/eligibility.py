"""Which objects are analysed, and why the others are not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pydicom import Dataset, uid

from node import PRODUCT
from node.imaging.acquisition import NO_DEFAULTS, Acquisition, Defaults
from node.imaging.attributes import items, numbers, text, values
from node.imaging.spacing import magnification

MAMMOGRAPHY_CLASSES = frozenset(
    {
        uid.DigitalMammographyXRayImageStorageForPresentation,
        uid.DigitalMammographyXRayImageStorageForProcessing,
    }
)
ANALYSED_CLASSES = MAMMOGRAPHY_CLASSES | {
    uid.ComputedRadiographyImageStorage,
    uid.SecondaryCaptureImageStorage,
}
OWN_RESULT = "one of mammocad's own results"
QUALITY_CONTROL, SPECIMEN = "quality-control image", "specimen image"

# Image Type, PS3.3 C.8.11.7.1.4. The first match names the image.
_IMAGE_TYPES = {
    "GENERATED_2D": "synthesised 2D image",
    "TOMOSYNTHESIS": "tomosynthesis",
    "TOMO_PROJ": "tomosynthesis projection",
    "SUBTRACTION|ADDITION|HIGH_ENERGY|RECOMBINED": "contrast-enhanced image",
    "(STEREO|TOMO_SCOUT|PREFIRE|POSTFIRE|POSTBIOPSY|POSTMARKER).*": "biopsy image",
}
# For devices that say it only in words.
_PURPOSE_TEXTS = ("SeriesDescription", "ViewPosition", "PaddleDescription", "BodyPartExamined")
_PURPOSES = {
    "SPECIMEN": SPECIMEN,
    "BIOPSY|STEREO|STEREOTACTIC": "biopsy image",
    "PHANTOM|QC|FLAT ?FIELD": QUALITY_CONTROL,
    "TOMO(SYNTHESIS)? (PROJECTION|RECONSTRUCTION)S?": "tomosynthesis",
}
_MAGNIFIED, _SPOT = "magnification view", "spot compression view"
# A factor above this marks a magnification view that has no modifier.
_MAGNIFICATION_STAND = 1.5
_BREAST_CODES = {"76752008", "T-04000"}


@dataclass(frozen=True)
class Policy:
    """What the source of an object is trusted with."""

    synthetic_descriptions: tuple[str, ...]
    takes_secondary_capture: bool = False
    is_chosen_by_user: bool = False
    """A file given by hand need not say that it shows a breast."""
    defaults: Defaults = NO_DEFAULTS
    takes_quality_control: bool = False
    """Phantoms and specimens, magnified or not. Only `assess`, which delivers nothing, does."""

    @classmethod
    def for_files(
        cls, synthetic_descriptions: tuple[str, ...], defaults: Defaults = NO_DEFAULTS
    ) -> Self:
        """Return the policy for files that a user names."""
        return cls(
            synthetic_descriptions,
            takes_secondary_capture=True,
            is_chosen_by_user=True,
            defaults=defaults,
        )


@dataclass(frozen=True)
class Exclusion:
    """Why an object is set aside."""

    reason: str
    is_mammogram: bool = False
    """A reader may expect it to be searched, so a study of only such images is still answered."""


def exclusion_by_class(dataset: Dataset) -> Exclusion | None:
    """Return why an object could never be analysed; such an object's file is not kept."""
    sop_class = uid.UID(text(dataset, "SOPClassUID"))
    if text(dataset, "ManufacturerModelName") == PRODUCT:
        return Exclusion(OWN_RESULT)
    if sop_class == uid.BreastTomosynthesisImageStorage:
        return Exclusion("tomosynthesis")
    if sop_class not in ANALYSED_CLASSES:
        name = sop_class.name.removesuffix(" Storage") if sop_class.keyword else "unknown class"
        return Exclusion(f"not a 2D mammogram ({name})")
    return None


def exclusion_by_header(
    dataset: Dataset, acquisition: Acquisition, policy: Policy
) -> Exclusion | None:
    """Return why an image of an analysed class is not analysed, or None if it is."""
    others = list(_other_images(dataset, acquisition, policy))
    is_let_in = policy.takes_quality_control and not {QUALITY_CONTROL, SPECIMEN}.isdisjoint(others)
    waived = (QUALITY_CONTROL, SPECIMEN, _MAGNIFIED, _SPOT) if is_let_in else ()
    exclusions = [
        *map(Exclusion, others),
        *(Exclusion(x, is_mammogram=True) for x in _unsuitable_mammograms(dataset, acquisition)),
    ]
    return next((each for each in exclusions if each.reason not in waived), None)


def declared_as_other(dataset: Dataset, policy: Policy) -> Iterator[str]:
    """Yield what an image's type and descriptions say that it is, if not a 2D mammogram."""
    for pattern, reason in _IMAGE_TYPES.items():
        if any(
            re.fullmatch(pattern, value.strip().upper()) for value in values(dataset, "ImageType")
        ):
            yield reason
    description = f" {_spaced(text(dataset, 'SeriesDescription'))} "
    for name in map(_spaced, policy.synthetic_descriptions):
        if f" {name} " in description or f" {name.replace(' ', '')} " in description:
            yield "synthesised 2D image"
    is_capture = dataset.get("SOPClassUID") == uid.SecondaryCaptureImageStorage
    # Hologic hides tomosynthesis data in private elements of a Secondary Capture.
    if is_capture and " TOMO" in description:
        yield "tomosynthesis data in a Secondary Capture"
    words = _spaced(" ".join(text(dataset, keyword) for keyword in _PURPOSE_TEXTS))
    yield from (
        reason for pattern, reason in _PURPOSES.items() if re.search(rf"\b({pattern})\b", words)
    )


def _other_images(dataset: Dataset, acquisition: Acquisition, policy: Policy) -> Iterator[str]:
    if not _shows_breast(dataset, policy):
        yield "not a mammogram"
    yield from declared_as_other(dataset, policy)
    if text(dataset, "QualityControlImage") == "YES":
        yield QUALITY_CONTROL
    if acquisition.view == "SPECIMEN":
        yield SPECIMEN
    if dataset.get("BiopsyTargetSequence"):
        yield "biopsy image"
    if max(numbers(dataset, "NumberOfFrames"), default=1) > 1:
        yield "multi-frame image"
    is_capture = dataset.SOPClassUID == uid.SecondaryCaptureImageStorage
    if is_capture and not policy.takes_secondary_capture:
        yield "Secondary Capture, which is not enabled for this sender"


def _unsuitable_mammograms(dataset: Dataset, acquisition: Acquisition) -> Iterator[str]:
    if "M" in acquisition.modifiers or (magnification(dataset) or 1) > _MAGNIFICATION_STAND:
        yield _MAGNIFIED
    if "S" in acquisition.modifiers:
        yield _SPOT
    if (
        not text(dataset, "PhotometricInterpretation").startswith("MONOCHROME")
        and "Rows" in dataset
    ):
        yield "not a greyscale image"
    if acquisition.spacing is None:
        yield "no usable pixel spacing"


def _shows_breast(dataset: Dataset, policy: Policy) -> bool:
    modality, part = text(dataset, "Modality"), text(dataset, "BodyPartExamined").upper()
    if dataset.SOPClassUID in MAMMOGRAPHY_CLASSES or modality == "MG":
        return True
    if modality not in ("CR", "DX", "OT", "SC", ""):  # an ultrasound of the breast is no mammogram
        return False
    regions = {text(item, "CodeValue") for item in items(dataset, "AnatomicRegionSequence")}
    is_unlabelled = not part and not regions
    return (
        part == "BREAST"
        or bool(regions & _BREAST_CODES)
        or (is_unlabelled and policy.is_chosen_by_user)
    )


def _spaced(words: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", words.upper()))
