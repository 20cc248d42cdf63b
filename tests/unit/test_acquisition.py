import pytest

from node.imaging.acquisition import Defaults, read_acquisition
from node.imaging.building import item
from node.imaging.spacing import Spacing, read_spacing

DETECTOR = {"ImagerPixelSpacing": [0.1, 0.2]}


def code(value, scheme="SCT", meaning="", **more):
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning, **more)]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (DETECTOR, Spacing(0.2, 0.1, "detector")),
        (
            DETECTOR | {"EstimatedRadiographicMagnificationFactor": 2},
            Spacing(0.1, 0.05, "magnification-corrected"),
        ),
        (
            DETECTOR | {"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 350},
            Spacing(0.1, 0.05, "magnification-corrected"),
        ),
        (
            DETECTOR
            | {"PixelSpacing": [0.1001, 0.2001], "EstimatedRadiographicMagnificationFactor": 2},
            Spacing(0.1, 0.05, "magnification-corrected"),
        ),
        (
            DETECTOR | {"PixelSpacing": [0.05, 0.1], "EstimatedRadiographicMagnificationFactor": 2},
            Spacing(0.1, 0.05, "pixel-spacing"),
        ),
        (DETECTOR | {"PixelSpacing": [74.7, 46.6]}, Spacing(0.2, 0.1, "detector")),
        (DETECTOR | {"EstimatedRadiographicMagnificationFactor": 0}, Spacing(0.2, 0.1, "detector")),
        ({"NominalScannedPixelSpacing": [0.05, 0.05]}, Spacing(0.05, 0.05, "detector")),
        ({}, None),
        ({"PixelSpacing": [1, 1]}, None),
        ({"ImagerPixelSpacing": [0, 0]}, None),
    ],
)
def test_magnification_is_applied_once_and_spacing_is_never_guessed(attributes, expected):
    assert read_spacing(item(**attributes)) == expected


@pytest.mark.parametrize(
    ("attributes", "label"),
    [
        ({"ImageLaterality": "L", "ViewCodeSequence": code("399368009")}, "L MLO"),
        ({"Laterality": "R", "ViewCodeSequence": code("R-10242", "SNM3")}, "R CC"),
        ({"ViewCodeSequence": code("1", "99X", "Medio-Lateral Oblique")}, "? MLO"),
        ({"ViewCodeSequence": code("R-10224", "SRT"), "ViewPosition": "CC"}, "? ML"),
        ({"ViewPosition": "LMLO"}, "L MLO"),
        ({"ViewPosition": "LM"}, "? LM"),
        ({"ViewPosition": "LLM"}, "L LM"),
        ({"SeriesDescription": "Right cc"}, "R CC"),
        ({"SeriesDescription": "R_XCCL"}, "R XCCL"),
        ({"SeriesDescription": "LMLOID"}, "L MLO ID"),
        ({"SeriesDescription": "RMCC"}, "R CC M"),
        ({"ImageLaterality": "R", "SeriesDescription": "L CC spot"}, "R CC S"),
        ({"SeriesDescription": "L + R, CC + MLO"}, "? view unknown"),
        ({"ViewPosition": "CC", "ProtocolName": "Diagnostic with spot"}, "? CC"),
        (
            {
                "ViewCodeSequence": code(
                    "399162004", ViewModifierCodeSequence=code("R-102D6", "SRT")
                )
            },
            "? CC M",
        ),
    ],
)
def test_side_and_view(attributes, label):
    assert read_acquisition(item(**attributes)).label == label


def test_the_users_values_only_fill_gaps():
    taken = read_acquisition(item(ImageLaterality="R"), Defaults(0.07, "L", "MLO"))
    assert (taken.label, taken.spacing) == ("R MLO", Spacing(0.07, 0.07, "given"))
