import pytest
from pydicom import uid

from node.config.root import Studies
from node.errors import InputError
from node.imaging.building import item
from node.intake.eligibility import Policy
from node.intake.selection import select
from tests.support.answers import FILES, described
from tests.support.images import as_raw, changed, left_cc

SENDER = Policy(Studies().synthetic_descriptions)
CAPTURE, CR = uid.SecondaryCaptureImageStorage, uid.ComputedRadiographyImageStorage


def reason(policy=SENDER, **attributes):
    exclusion = described(left_cc(**attributes), policy).exclusion
    return exclusion and exclusion.reason


def image_type(*values):
    return {"ImageType": ["DERIVED", "PRIMARY", *values]}


@pytest.mark.parametrize(
    "attributes",
    [
        image_type(""),
        image_type("POST_CONTRAST", "", "LOW_ENERGY"),
        {"SeriesDescription": "L CC view"},
        {"SeriesDescription": "L CC ID"},
        {"ViewCodeSequence": None, "ViewPosition": "XCCL"},
        {"PartialView": "YES"},
        {"PaddleDescription": "24X29 NON-MAG"},
        {"SOPClassUID": CR},
        {"SOPClassUID": CR, "Modality": "CR", "BodyPartExamined": "BREAST"},
    ],
)
def test_what_is_analysed(attributes):
    assert reason(**attributes) is None


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (image_type("TOMOSYNTHESIS", "GENERATED_2D"), "synthesised"),
        (image_type("TOMOSYNTHESIS"), "tomosynthesis"),
        (image_type("TOMO_PROJ"), "projection"),
        (image_type("POST_CONTRAST", "SUBTRACTION"), "contrast"),
        (image_type("POST_CONTRAST", "ADDITION"), "contrast"),
        (image_type("PRE_CONTRAST", "", "HIGH_ENERGY"), "contrast"),
        (image_type("STEREO_MINUS"), "biopsy"),
        ({"SeriesDescription": "L CC C-View"}, "synthesised"),
        ({"SeriesDescription": "l_cc_cview"}, "synthesised"),
        ({"SeriesDescription": "L CC Mag"}, "magnification"),
        ({"PaddleDescription": "7.5CM SPOT"}, "spot"),
        ({"ViewCodeSequence": [item(CodeValue="G-8310")]}, "specimen"),
        ({"QualityControlImage": "YES"}, "quality-control"),
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, "magnification"),
        ({"SeriesDescription": "Stereo L CC"}, "biopsy"),
        ({"SeriesDescription": "Flat Field"}, "quality-control"),
        ({"SeriesDescription": "L CC Tomosynthesis Projection"}, "tomosynthesis"),
        ({"BodyPartExamined": "SPECIMEN"}, "specimen"),
        ({"NumberOfFrames": 9}, "multi-frame"),
        ({"ImagerPixelSpacing": None}, "spacing"),
        ({"PhotometricInterpretation": "RGB"}, "greyscale"),
        ({"SOPClassUID": CR, "Modality": "CR", "BodyPartExamined": "CHEST"}, "not a mammogram"),
        ({"SOPClassUID": CAPTURE}, "not enabled for this sender"),
        (
            {"SOPClassUID": CAPTURE, "Modality": "US", "BodyPartExamined": "BREAST"},
            "not a mammogram",
        ),
        ({"SOPClassUID": CAPTURE, "ManufacturerModelName": "mammocad"}, "own results"),
        ({"SOPClassUID": uid.UltrasoundImageStorage}, "Ultrasound Image"),
    ],
)
def test_what_is_set_aside(attributes, expected):
    assert expected in reason(**attributes)


def test_secondary_captures_are_opt_in():
    opted_in = Policy((), takes_secondary_capture=True)
    assert reason(opted_in, SOPClassUID=CAPTURE) is None
    assert reason(opted_in, SOPClassUID=CAPTURE, Modality="OT") == "not a mammogram"
    assert reason(FILES, SOPClassUID=CAPTURE, Modality="OT") is None


@pytest.mark.parametrize("bad", ["../../etc", "..", "1.2/3", "1.2.3\\4", "1" * 65, ""])
def test_a_uid_that_could_be_a_path_is_refused(bad):
    with pytest.raises(InputError, match="StudyInstanceUID"):
        described(left_cc(StudyInstanceUID=bad))


def test_of_twins_the_presentation_image_is_analysed():
    image = left_cc()
    raw, other_raw = as_raw(image), as_raw(image)
    image.SourceImageSequence = [item(ReferencedSOPInstanceUID=raw.SOPInstanceUID)]
    selection = select([described(each) for each in (raw, image, other_raw)])
    assert {each.sop_uid for each in selection.analysed} == {
        image.SOPInstanceUID,
        other_raw.SOPInstanceUID,
    }


@pytest.mark.parametrize(
    ("attributes", "disagree"),
    [
        ({"PatientName": "test^One^^^"}, False),
        ({"PatientBirthDate": "00000000"}, False),
        ({"PatientBirthDate": "19500102"}, True),
        ({"PatientName": "OTHER^ONE"}, True),
        ({"PatientID": "OTHER"}, True),
        ({"PatientID": ""}, True),
    ],
)
def test_when_images_disagree_on_the_patient(attributes, disagree):
    first = left_cc(PatientName="TEST^ONE", PatientBirthDate="19500101")
    second = changed(first, SOPInstanceUID="1.2.3", **attributes)
    assert select([described(first), described(second)]).patients_disagree is disagree
