"""What the result objects say of anatomy, density and asymmetry."""

from io import BytesIO

import highdicom
import numpy as np
import pytest

from node.results.vocabulary import DENSITIES
from node.results.wording import gaps, headline
from processing.settings import AnalysisSettings, AsymmetrySettings
from tests.support.answers import answer, findings, items, objects, value
from tests.support.images import FEW_TRIALS, changed, study, truncated

ANALYSES = "Summary of Analyses"
TURNED_ON = AnalysisSettings(trials=FEW_TRIALS.trials, asymmetry=AsymmetrySettings(required=True))


@pytest.fixture(scope="module")
def images():
    return study(PatientAge="052Y")


@pytest.fixture(scope="module")
def result(images):
    return answer(images)


def group(result, label):
    report = highdicom.sr.srread(BytesIO(result.files["measurements.dcm"]))
    groups = report.content.get_image_measurement_groups()
    return next(each for each in groups if each.tracking_identifier == label)


def test_images_with_the_same_gap_share_a_line(images):
    [line] = gaps(answer([truncated(each) for each in images]).document)[:1]
    assert line.startswith("R CC, L CC, R MLO, L MLO: NOT ANALYSED")


def test_anatomy_is_in_the_cad_sr_in_each_images_own_matrix_and_is_not_shown(images, result):
    [report] = objects(result, "cad-sr")
    geometries, nipples = findings(report, "Breast geometry"), findings(report, "Nipple")
    assert [len(items(each, "Pectoral Muscle Outline")) for each in geometries] == [0, 0, 1, 1]
    right, left = (value(each, "Center") for each in nipples[:2])
    assert left == pytest.approx([550, 550], abs=25)
    assert right == pytest.approx([images[0].Columns - 550, 550], abs=25)
    intents = {value(each, "Rendering Intent")[:20] for each in geometries + nipples}
    assert intents == {"Not for Presentation"}


def test_both_srs_give_the_density_of_each_breast_and_of_the_study(result):
    [report] = objects(result, "cad-sr")
    right, left, whole = (each.density for each in result.document.result.compositions)
    by_side = {
        value(each, "Laterality"): float(each.MeasuredValueSequence[0].NumericValue)
        for each in items(report, "Breast tissue density")
    }
    assert by_side == {"Right breast": right.percent.estimate, "Left breast": left.percent.estimate}
    [composition] = findings(report, "Breast composition")
    assert value(composition, "Breast composition") == DENSITIES[whole.category].meaning
    percent, _, *chances = group(result, "left density").get_measurements()
    assert value(percent[0], "Standard uncertainty") == left.percent.uncertainty.standard
    assert [each.value for each in chances] == list(left.probabilities.values())
    assert {each.acquisition.given.age_years for each in result.document.images.values()} == {52}


def test_the_degree_has_its_two_intervals_apart(result):
    found = result.document.result.pairs[0].asymmetry
    [degree], _ = group(result, "CC pair").get_measurements()
    assert degree.value == found.degree.estimate
    assert value(degree, "Lower end under image noise alone") == found.intervals["noise"][0]
    assert value(degree, "Upper end with density one category off") == found.intervals["density"][1]


def test_an_asymmetry_is_optional_and_not_drawn_until_it_is_turned_on(images, result):
    shown = answer(images, TURNED_ON)
    for each, intent in ((result, "Presentation Optional"), (shown, "Presentation Required")):
        [report] = objects(each, "cad-sr")
        _mass, composite, _ = items(report, "Composite Feature")
        denser, matching = items(composite, "Single Image Finding")
        assert value(composite, "Rendering Intent").startswith(intent)
        assert value(denser, "Rendering Intent").startswith(intent)
        assert value(matching, "Rendering Intent").startswith("Not for Presentation")
        assert value(report, ANALYSES) == "Succeeded"
    assert headline(shown.document) == f"{headline(result.document)} An asymmetry is marked."
    quiet, loud = (objects(each, "presentation-state")[1] for each in (result, shown))
    assert len(loud.GraphicAnnotationSequence) == len(quiet.GraphicAnnotationSequence) + 1
    quiet, loud = (objects(each, "captures")[-1].pixel_array[:1000] for each in (result, shown))
    _, columns = np.nonzero(quiet != loud)
    assert set(columns * 4 // quiet.shape[1]) == {1, 3}


def test_a_one_sided_study_succeeds_and_a_failed_side_does_not(images):
    [alone] = objects(answer(images[1::2]), "cad-sr")
    assert value(alone, ANALYSES) == "Succeeded"
    words = value(alone, "Impression Description")
    assert "Asymmetry, CC: not assessed (not applicable" in words
    assert "Density, right: not assessed" in words

    [partial] = objects(answer([truncated(images[0]), images[1]]), "cad-sr")
    assert value(partial, ANALYSES) == "Partially Succeeded"
    assert "Asymmetry, CC: NOT ASSESSED" in value(partial, "Impression Description")


def test_a_side_that_was_set_aside_does_not_make_the_study_one_sided(images):
    [report] = objects(answer([images[0], changed(images[1], ImagerPixelSpacing=None)]), "cad-sr")
    assert "CC: not assessed (no left CC view was analysed)" in value(
        report, "Impression Description"
    )
