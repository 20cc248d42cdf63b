"""What the result objects say."""

from io import BytesIO

import highdicom
import numpy as np
import pytest
from pydicom import uid

from node.imaging.header import kept_header
from node.reports import drawing
from node.results import answer as answer_module
from node.results.document import read_document, write_document
from processing.settings import AnalysisSettings, MassSettings
from tests.support.answers import answer, described, findings, items, objects, value
from tests.support.images import changed, left_cc, study, truncated, with_pixels

SUMMARY, DETECTIONS = "CAD Processing and Findings Summary", "Summary of Detections"
MASS = "Mammography breast density"
STRICT = AnalysisSettings(trials=0, masses=MassSettings(threshold=99.9999))


@pytest.fixture(scope="module")
def images():
    return study(AccessionNumber="A1", StudyDescription="Screening")


@pytest.fixture(scope="module")
def result(images):
    return answer(images)


def test_every_object_is_research_under_the_same_patient_and_study(images, result):
    assert len(objects(result)) == 11
    for each in objects(result):
        assert each.SeriesDescription.startswith("RESEARCH")
        for keyword in (
            "PatientName",
            "PatientID",
            "StudyInstanceUID",
            "AccessionNumber",
            "StudyDescription",
        ):
            assert each[keyword].value == images[0][keyword].value
        assert all(name.TextValue.startswith("RESEARCH") for name in items(each, "Algorithm Name"))
        assert not described(each).is_mammogram


def test_the_cad_sr_points_each_mark_at_its_own_image(result):
    [report] = objects(result, "cad-sr")
    library = items(report, "Image Library")[0].ContentSequence
    marks = [
        (key, mark)
        for key, image in result.document.result.images.items()
        for mark in image.marks
        if mark.kind == "mass"
    ]
    written = {value(each, "Tracking Identifier"): each for each in findings(report, MASS)}
    assert len(findings(report, MASS)) == len(marks) > 0
    for sop_uid, mark in marks:
        finding = written[f"{result.document.images[sop_uid].label} {mark.name}"]
        position = items(finding, "Center")[0].ContentSequence[0].ReferencedContentItemIdentifier
        assert library[position[2] - 1].ReferencedSOPSequence[0].ReferencedSOPInstanceUID == sop_uid
        assert value(finding, "Center") == pytest.approx(mark.geometry.centre)
        assert value(finding, "Outline")[:2] == value(finding, "Outline")[-2:]
        assert value(finding, "Certainty of Finding") == mark.score.estimate
    assert value(report, SUMMARY) == "All algorithms succeeded; with findings"
    assert not items(report, "Probability of cancer")
    assert "architectural distortion" in value(report, "Impression Description")


def test_another_reader_finds_the_measurements_by_the_cad_srs_tracking_uid(images, result):
    [mark] = result.document.result.images[images[1].SOPInstanceUID].required_marks
    masses = findings(objects(result, "cad-sr")[0], MASS)
    [finding] = (each for each in masses if value(each, "Tracking Identifier") == "L CC mass 1")
    report = highdicom.sr.srread(BytesIO(result.files["measurements.dcm"]))
    [group] = report.content.get_planar_roi_measurement_groups(
        tracking_uid=value(finding, "Tracking Unique Identifier")
    )
    long_axis, measured = mark.quantity("long_axis"), group.get_measurements()[2][0]
    spread = long_axis.uncertainty
    assert measured.value == long_axis.estimate
    assert value(measured, "Standard uncertainty") == spread.standard
    assert value(measured, "Lower end of shortest coverage interval") == spread.low
    assert value(measured, "Upper end of shortest coverage interval") == spread.high
    assert value(measured, "Coverage probability") == 90


def test_a_mass_in_two_views_is_one_composite_feature(result):
    [report] = objects(result, "cad-sr")
    [mass] = (x for x in items(report, "Composite Feature") if findings(x, MASS))
    assert mass.ConceptCodeSequence[0].CodeMeaning == "Mammographic breast mass"
    assert value(mass, "Composite type") == "Target Content Items are related spatially"
    assert [value(each, "Tracking Identifier") for each in findings(mass, MASS)] == [
        "L CC mass 1",
        "L MLO mass 1",
    ]
    assert value(mass, "Long axis") >= value(mass, "Short axis") > 10


def test_each_breast_and_the_study_have_their_suspicion_in_the_measurements(result):
    groups = items(objects(result, "measurements")[0], "Measurement Group")
    written = {value(each, "Tracking Identifier"): each for each in groups}
    right, left = (each.score.estimate for each in result.document.result.breasts)
    assert right < left
    for label, score in (("right", right), ("left", left), ("study", left)):
        assert value(written[f"{label} suspicion"], "Suspicion score") == score


def test_a_weaker_mark_is_optional_and_is_not_drawn():
    weak = answer([left_cc()], STRICT)
    finding = items(objects(weak, "cad-sr")[0], "Single Image Finding")[0]
    assert value(finding, "Rendering Intent").startswith("Presentation Optional")
    assert value(finding, "CAD Operating Point") == 1
    [legend] = objects(weak, "presentation-state")[0].GraphicAnnotationSequence
    assert "no marks" in legend.TextObjectSequence[0].UnformattedTextValue
    assert not items(objects(weak, "measurements")[0], "Image Region")


def test_a_failed_view_never_reads_as_no_findings(images):
    partial = answer([images[0], truncated(images[1])])
    [report] = objects(partial, "cad-sr")
    assert value(report, SUMMARY).startswith("Not all algorithms succeeded")
    assert value(report, DETECTIONS) == "Partially Succeeded"
    words = value(report, "Impression Description")
    assert "INCOMPLETE" in words
    assert "L CC: NOT ANALYSED for masses: the pixel data is truncated" in words
    assert len(objects(partial, "captures")) == 3
    for state in objects(partial, "presentation-state"):
        assert (
            "NOT ANALYSED"
            in state.GraphicAnnotationSequence[0].TextObjectSequence[0].UnformattedTextValue
        )


@pytest.mark.parametrize(
    ("image", "detections"),
    [(truncated(left_cc()), "Failed"), (left_cc(ImagerPixelSpacing=None), "Not Attempted")],
)
def test_with_nothing_analysed_there_is_no_score(image, detections):
    failed = answer([image])
    [report] = objects(failed, "cad-sr")
    assert (value(report, SUMMARY)[:23], value(report, DETECTIONS)) == (
        "No algorithms succeeded",
        detections,
    )
    assert "no marks" not in value(report, "Impression Description").lower()
    assert failed.document.result.score is None
    assert report.CurrentRequestedProcedureEvidenceSequence


def test_tomosynthesis_is_named_but_is_no_failure(images):
    volume = changed(images[1], SOPClassUID=uid.BreastTomosynthesisImageStorage)
    [report] = objects(answer([images[0], volume]), "cad-sr")
    assert value(report, SUMMARY).startswith("All algorithms succeeded")
    assert "Not analysed (tomosynthesis)" in value(report, "Impression Description")


def test_captures_cannot_be_taken_for_views(result):
    captures = objects(result, "captures")
    assert {(each.SeriesNumber, each.Modality) for each in captures} == {(9000, "OT")}
    assert len({each.SeriesInstanceUID for each in captures}) == 1
    for each in captures:
        assert each.pixel_array.shape[0] <= 2048
        assert not {
            "ImageLaterality",
            "ViewCodeSequence",
            "ViewPosition",
            "BodyPartExamined",
        } & set(each.dir())


@pytest.mark.parametrize(("side", "orientation"), [("L", ["A", "R"]), ("R", ["A", "L"])])
def test_the_drawn_mark_surrounds_the_mass_without_touching_it(side, orientation, monkeypatch):
    monkeypatch.setattr(drawing, "MOST_HEIGHT_PX", 4096)  # or more words would shrink the picture
    image = left_cc(ImageLaterality=side, PatientOrientation=orientation)
    marked, plain = (
        objects(answer([image], each), "captures")[0]
        for each in (AnalysisSettings(trials=0), STRICT)
    )
    view = np.s_[84:1700]
    drawn, tissue = marked.pixel_array[view] != plain.pixel_array[view], plain.pixel_array[view]
    rows, columns = np.nonzero((tissue > 165) & (np.arange(len(tissue)) < 1500)[:, None])
    y, x = int(np.median(rows)), int(np.median(columns))
    assert (x > tissue.shape[1] / 2) == (side == "R")
    assert not drawn[y - 45 : y + 45, x - 45 : x + 45].any()
    assert all(way.any() for way in (drawn[y, :x], drawn[y, x:], drawn[:y, x], drawn[y:, x]))


def test_a_presentation_state_keeps_the_sources_window_and_polarity():
    image = left_cc(WindowCenter=[2000, 1], WindowWidth=[3000, 2], VOILUTFunction="SIGMOID")
    [state] = objects(
        answer([with_pixels(image, 4095 - image.pixel_array, "MONOCHROME1")]), "presentation-state"
    )
    [voi] = state.SoftcopyVOILUTSequence
    assert (voi.WindowCenter, voi.WindowWidth, voi.VOILUTFunction) == (2000, 3000, "SIGMOID")
    assert state.PresentationLUTShape == "INVERSE"
    assert "ImageRotation" not in state


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванова^Анна"),
        ("ISO_IR 13", b"\xd4\xcf\xc0\xde \xca\xc5\xba"),
        ("ISO_IR 192", b"M\xfcller^Zo\xeb"),
        ("ISO_IR 192", "Nguyễn^Thị"),
        (["", "ISO 2022 IR 87"], "Yamada^Hanako=山田^花子"),
    ],
)
def test_names_keep_their_bytes(character_set, name):
    image = changed(truncated(left_cc(SpecificCharacterSet=character_set)), PatientName=name)
    original = changed(image).get_item("PatientName").value
    for each in objects(answer([image])):
        assert each.get_item("PatientName").value == original
        assert isinstance(name, bytes) or each.PatientName == name


def test_one_encoder_failing_does_not_stop_the_others(images, result, monkeypatch):
    monkeypatch.setattr(answer_module, "captures", lambda *_: 1 / 0)
    headers = {image.SOPInstanceUID: kept_header(image) for image in images}
    document = answer_module.encode_answer(result.document, headers, {}).document
    assert {each.kind for each in document.objects} == {
        "cad-sr",
        "measurements",
        "presentation-state",
    }
    assert document.encoding_errors[0].startswith("captures: internal error")


def test_the_document_survives_storage(result):
    assert read_document(write_document(result.document)) == result.document


def test_identity_comes_from_the_fullest_header_and_old_times_are_mended():
    right, left, *_ = study(StudyTime="10:22:33", ContentTime="99", AccessionNumber="A1")
    for each in objects(
        answer([truncated(changed(right, PatientName="", AccessionNumber="")), truncated(left)])
    ):
        assert (each.PatientName, each.AccessionNumber, each.StudyTime) == (
            left.PatientName,
            "A1",
            "102233",
        )
        assert not items(each, "Content Time")
