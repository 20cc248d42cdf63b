"""`demo` and `analyze`, as users type them."""

import numpy as np
import pytest
from pydicom import dcmread, uid

from node.imaging.decoding import stored_values
from node.results.document import read_document
from processing.models import usable_processors
from tests.support import needs
from tests.support.answers import answer
from tests.support.images import (
    as_raw,
    changed,
    inbreast_study,
    left_cc,
    sample,
    saved,
    study,
    with_pixels,
)
from tests.support.peers import mammocad


def documents(out):
    return {
        path.parent.name: read_document(path.read_bytes()) for path in out.glob("*/result.json")
    }


def test_analyze_gives_the_same_numbers_with_any_number_of_workers(tmp_path):
    images = study()
    saved(images, tmp_path / "in" / "nested")
    saved(images[:1], tmp_path / "in" / "copy")
    (tmp_path / "in" / "notes.txt").write_text("not DICOM")
    out, results = tmp_path / "in" / "out", []
    for workers in (1, 2):
        run = mammocad(
            "analyze",
            tmp_path / "in",
            "--out",
            out,
            "--workers",
            workers,
            "--trials",
            4,
            "--coverage",
            0.8,
        )
        assert run.returncode == 0, run.stderr
        results.append(documents(out)[images[0].StudyInstanceUID])
    assert results[0].result == results[1].result
    assert (len(results[1].images), results[1].set_aside) == (4, ())
    assert results[0].result.score.uncertainty.coverage == 0.8
    assert len(list(out.glob("*/*"))) == 11 + 5 + 1


def test_a_research_file_needs_its_spacing_given(tmp_path):
    bare = dict.fromkeys(
        ("ImagerPixelSpacing", "ImageLaterality", "ViewCodeSequence", "PatientOrientation")
    )
    [path] = saved(
        [left_cc(SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OT", **bare)], tmp_path
    )
    command = ("analyze", path, "--out", tmp_path / "out", "--trials", 0)
    run = mammocad(*command)
    assert (run.returncode, "no usable pixel spacing" in run.stdout) == (1, True)
    run = mammocad(*command, "--spacing-mm", 0.2, "--laterality", "left", "--view", "cc")
    assert (run.returncode, "L CC: mass 1" in run.stdout) == (0, True)


def test_the_users_density_and_the_womans_age_reach_the_asymmetry(tmp_path):
    config = tmp_path / "node.toml"
    config.write_text('[[analysis.asymmetry.profiles]]\nname = "young"\nmax_age = 35')
    paths, others = saved(study()[:2], tmp_path), saved([left_cc()], tmp_path)
    options = ("--out", tmp_path / "out", "--trials", 0, "--density", "D", "--age", 30)
    run = mammocad("analyze", *paths, "--config", config, *options)
    assert "at the user's density d, profile young" in run.stdout
    run = mammocad("analyze", *paths, *others, *options)
    assert (run.returncode, "describe one study" in run.stderr) == (2, True)


def test_bad_files_are_named_and_the_rest_is_analysed(tmp_path):
    first, second, *_ = study()
    paths = saved([left_cc(), left_cc(), first, changed(second, PatientID="OTHER")], tmp_path)
    paths[1].write_bytes(paths[1].read_bytes()[:100_000])
    (tmp_path / "empty.dcm").touch()
    run = mammocad("analyze", tmp_path, "--out", tmp_path / "out", "--trials", 0)
    assert run.returncode == 1
    assert "empty.dcm: not a DICOM file" in run.stderr
    assert "disagree on the patient" in run.stderr
    assert sorted(d.result.is_complete for d in documents(tmp_path / "out").values()) == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", ".", "--out", "out"], "no DICOM study was found"),
        (["analyze", ".", "--out", "out", "--coverage", "95"], "--coverage"),
        (["analyze", ".", "--out", "out", "--spacing-mm", "70"], "--spacing-mm"),
        (["analyze", ".", "--out", "out", "--density", "e"], "--density must be"),
        (["analyze", ".", "--out", "out", "--life-phase", "old"], "--life-phase must be"),
        (["status", "--config", "node.toml"], "no node has run"),
        (["worker", "--config", "node.toml"], "a [dask] table"),
        pytest.param(
            ["serve", "--config", "node.toml"],
            "needs onnxruntime-gpu",
            marks=pytest.mark.skipif("cuda" in usable_processors(), reason="there is a GPU"),
        ),
        (["serve", "--config", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(tmp_path, arguments, message):
    (tmp_path / "node.toml").write_text('data_dir = "data"\nanalysis.processor = "cuda"')
    run = mammocad(*arguments, cwd=tmp_path)
    assert run.returncode == 2
    assert message in run.stderr
    assert "Traceback" not in run.stderr


def test_each_device_sample_has_its_expected_outcome(tmp_path):
    run = mammocad("analyze", needs.data("dicom-samples"), "--out", tmp_path, "--trials", 0)
    assert "internal error" not in run.stdout
    found = documents(tmp_path)

    def document(name):
        return found[sample(name).StudyInstanceUID]

    ge = document("ge_essential_presentation_jpegll")
    assert ge.result.is_complete
    assert [(image.label, image.greyscale) for image in ge.images.values()] == [("R MLO", "window")]
    for name in ("hologic_tomo_j2k_small", "hologic_tomo_projection_sc_header"):
        assert "tomosynthesis" in document(name).set_aside[0].reason
        assert not document(name).objects
    for name, spacing_mm in (("synthetic_spacing_a", 0.25), ("synthetic_spacing_b", 0.5 / 1.5)):
        spacing = document(name).images[sample(name).SOPInstanceUID].acquisition.spacing
        assert (spacing.x_mm, spacing.y_mm) == pytest.approx((spacing_mm, spacing_mm))
    assert "raw twin" in document("ge_ds_1_processing_header").set_aside[0].reason


@pytest.mark.parametrize(
    "name",
    ["ge_ds_1_presentation_header", "ge_ds_1_processing_header", "ge_ds_processing_utf8_header"],
)
def test_a_real_cancer_is_marked_under_a_real_devices_header(name):
    header, source = sample(name), dcmread(inbreast_study()[1])
    geometry = {
        keyword: source[keyword].value for keyword in ("ImagerPixelSpacing", "PatientOrientation")
    }
    if header.PresentationIntentType == "FOR PROCESSING":
        image = with_pixels(header, as_raw(source).pixel_array, "MONOCHROME1", 14, **geometry)
    else:
        grey = stored_values(source) / 256
        stored = 2262 + 95 * np.log(
            np.maximum(grey, 1e-9) / (1 - grey)
        )  # undoes its sigmoid window
        image = with_pixels(header, np.where(grey > 0, stored, 0).astype("u2"), **geometry)
    [result] = answer([image]).document.result.images.values()
    assert result.required_marks[0].geometry.centre == pytest.approx((103, 1073), abs=30)


def test_the_real_devices_lut_shows_what_its_window_shows():
    image = sample("ge_essential_presentation_jpegll")
    lut_only = changed(image, WindowCenter=None, WindowWidth=None)
    by_window, by_lut = (answer([each]).document for each in (image, lut_only))
    assert [each.greyscale for each in by_lut.images.values()] == ["lut"]
    assert by_lut.result.score.estimate == pytest.approx(by_window.result.score.estimate, abs=1)
