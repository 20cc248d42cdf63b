"""A mammogram rebuilt from an allow-list, so that it can be handed on."""

from pydicom import Dataset, uid

from node.imaging.acquisition import Acquisition
from node.imaging.attributes import items, numbers, text, values
from node.imaging.building import item, with_file_meta
from node.imaging.decoding import stored_values
from node.imaging.views import MODIFIERS, VIEWS
from node.intake.eligibility import MAMMOGRAPHY_CLASSES
from node.results.content import concept
from node.results.vocabulary import sct

_NUMBERS = (
    *("ImagerPixelSpacing", "PixelSpacing", "NominalScannedPixelSpacing", "BodyPartThickness"),
    *("EstimatedRadiographicMagnificationFactor", "DistanceSourceToDetector"),
    *("DistanceSourceToPatient", "WindowCenter", "WindowWidth", "RescaleSlope", "RescaleIntercept"),
)
# Integers, and enumerated values. The make and model are the only free text.
_AS_THEY_ARE = (
    *("PixelPaddingValue", "PixelPaddingRangeLimit", "PixelIntensityRelationshipSign"),
    *("SOPClassUID", "PresentationIntentType", "PresentationLUTShape", "VOILUTFunction"),
    *("PixelIntensityRelationship", "PixelSpacingCalibrationType", "PatientOrientation"),
    *("BreastImplantPresent", "PartialView", "Manufacturer", "ManufacturerModelName"),
)


def may_show_identity(dataset: Dataset) -> bool:
    """Whether text may be burned in. Film and screenshots have labels unless they deny it."""
    stated = text(dataset, "BurnedInAnnotation").upper()
    is_digital = dataset.get("SOPClassUID") in MAMMOGRAPHY_CLASSES
    is_film = text(dataset, "DetectorType").upper() == "FILM"
    return stated == "YES" or (stated != "NO" and (is_film or not is_digital))


def anonymous(source: Dataset, taken: Acquisition, patient: str, study_uid: str) -> Dataset:
    """Return what the analysis needs of an image, under new UIDs.

    The pixels are decoded, since a compressed stream can carry comments.
    """
    image = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=uid.generate_uid(None),
        StudyInstanceUID=study_uid,
        PatientID=patient,
        PatientName=patient,
        PatientIdentityRemoved="YES",
        DeidentificationMethod="Rebuilt from an allow-list",
        BurnedInAnnotation="NO",
        Modality="MG",
        ImageLaterality=taken.laterality,
        ViewCodeSequence=_view(taken),
    )
    for keyword in _NUMBERS:
        if found := numbers(source, keyword):
            setattr(image, keyword, [f"{each:.10g}" for each in found])
    for keyword in (each for each in _AS_THEY_ARE if values(source, each)):
        image.add_new(keyword, source[keyword].VR, source[keyword].value)
    for keyword in ("ModalityLUTSequence", "VOILUTSequence"):
        if tables := [_table(each) for each in items(source, keyword)]:
            setattr(image, keyword, tables)
    with_file_meta(image).set_pixel_data(
        pixels := stored_values(source),
        source.PhotometricInterpretation,
        min(source.BitsStored, 8 * pixels.itemsize),
        generate_instance_uid=False,
    )
    return image


def _view(taken: Acquisition) -> list[Dataset]:
    if taken.view not in VIEWS:
        return []
    code, _, meaning = VIEWS[taken.view]
    [view] = concept(sct(code, meaning))
    named = (MODIFIERS[each] for each in taken.modifiers if each in MODIFIERS)
    view.ViewModifierCodeSequence = [concept(sct(value, words))[0] for value, _, words in named]
    return [view]


def _table(source: Dataset) -> Dataset:
    """Without its explanation, which is free text."""
    table = Dataset()
    for keyword in (each for each in ("LUTDescriptor", "LUTData") if each in source):
        table.add(source[keyword])
    return table
