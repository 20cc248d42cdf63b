import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pydicom import dcmread

from node.imaging.building import new_uid
from node.results.document import read_document
from tests.support.exposures import CORRELATED
from tests.support.images import changed, left_cc, mammogram_grey, read_rows, saved, with_pixels
from tests.support.peers import mammocad


def exposures(count, detector=CORRELATED, **attributes):
    image = left_cc(**attributes)
    grey = mammogram_grey(image)
    for seed in range(count):
        noisy = grey + detector.sigmas(grey) * detector.noise(
            grey.shape, np.random.default_rng(seed)
        )
        yield with_pixels(image, (noisy.clip(0, 1) * 4095).astype("u2"), SOPInstanceUID=new_uid())


def result_in(folder):
    [path] = folder.glob("*/result.json")
    return read_document(path.read_bytes())


@pytest.mark.slow
def test_a_profile_is_made_used_and_flags_a_noisier_image(tmp_path):
    name = {"ManufacturerModelName": "$x^{$ ../Model"}
    saved([*exposures(10, **name)], tmp_path / "in")
    saved([*exposures(1, DetectorID="OTHER")], tmp_path / "in" / "read last")
    made = mammocad("calibrate", tmp_path / "in", "--out", tmp_path / "profiles", check=True)
    assert "1 left out: the same pixels" in made.stdout
    [plot] = (tmp_path / "profiles").glob("*.png")
    assert cv2.imread(str(plot)).shape[1] > 1000
    (config := tmp_path / "node.toml").write_text(made.stdout.split("To use them:")[1])
    for sigma, is_flagged in ((CORRELATED.sigma, False), (0.03, True)):
        [path] = saved(list(exposures(1, replace(CORRELATED, sigma=sigma), **name)), tmp_path)
        out = tmp_path / str(sigma)
        run = mammocad("analyze", path, "--out", out, "--config", config, "--trials", 0)
        [image] = result_in(out).result.images.values()
        assert image.noise.band_share > 0
        assert image.noise.is_outside_band == is_flagged == ("outside the band" in run.stdout)


def test_too_few_images_give_no_profile(tmp_path):
    run = mammocad("calibrate", *saved([left_cc()], tmp_path), "--out", tmp_path / "profiles")
    assert (run.returncode, "needs 10 images" in run.stderr) == (2, True)
    assert not (tmp_path / "profiles").exists()


@pytest.mark.slow
def test_repeats_of_a_phantom_are_let_in_only_on_request_and_held_against_the_budget(tmp_path):
    images = list(exposures(5, QualityControlImage="YES", PatientID="SECRET"))
    stray = changed(next(exposures(1, replace(CORRELATED, sigma=0.02))), PatientID="OTHER")
    saved([*images, changed(images[0], SOPInstanceUID=new_uid()), stray], tmp_path / "in")
    command = "assess", tmp_path / "in", "--repeats", "--out", (out := tmp_path / "out")
    refused = mammocad(*command, "--trials", 2)
    assert refused.returncode == 2
    assert "--include-qc" in refused.stderr
    run = mammocad(*command, "--include-qc", "--trials", 16, check=True)
    found = json.loads((out / "repeats.json").read_text())
    assert [each.endswith("5 exposures") for each in found["series"]] == [True]
    assert sorted(found["left_out"].values()) == [1, 1]
    area = next(row for row in read_rows(out / "repeats.csv") if row["quantity"] == "area")
    assert (area["name"], area["seen"], area["is_required"]) == ("mass 1", "5", "True")
    assert 0 < float(area["observed"]) < 3 * float(area["stated_random"])
    assert "mass long axis" in run.stdout
    assert sorted(each.suffix for each in out.iterdir()) == [".csv", ".json", ".png"]
    assert "SECRET" not in run.stdout + json.dumps(found)


@pytest.fixture(scope="module")
def borderline(tmp_path_factory):
    """A result whose threshold lies a hair below its one mass's score."""
    folder = tmp_path_factory.mktemp("borderline")
    [path] = saved([left_cc()], folder)
    mammocad("analyze", path, "--out", folder / "plain", "--trials", 0, check=True)
    [image] = result_in(folder / "plain").result.images.values()
    threshold = image.marks[0].score.estimate - 0.001
    (folder / "node.toml").write_text(f"[analysis.masses]\nthreshold = {threshold}")
    options = "--config", folder / "node.toml", "--trials", 8, "--explain"
    mammocad("analyze", path, "--out", folder / "out", *options, check=True)
    return next((folder / "out").iterdir())


def test_a_borderline_mark_is_called_so_in_every_result(borderline):
    [image] = result_in(borderline.parent).result.images.values()
    assert image.marks[0].is_borderline
    for name in ("cad-sr", "presentation-state-1"):
        assert b"mass 1, borderline" in (borderline / f"{name}.dcm").read_bytes()
    codes = {x.value for x in dcmread(borderline / "measurements.dcm").iterall() if x.VR == "SH"}
    assert {"U-BORDERLINE", "U-RANDOM", "U-SYSTEMATIC", "B-NOISE", "B-HEIGHT"} <= codes
    assert cv2.imread(str(borderline / "view-1-L-CC-mass-1-budget.png")).shape[1] > 1000


def test_the_budget_is_printed_at_another_coverage_without_a_new_run(borderline):
    def widths(*options):
        lines = mammocad("budget", borderline, *options, check=True).stdout.splitlines()
        assert "L CC mass 1, borderline" in lines
        start = next(n for n, line in enumerate(lines) if "interval: from" in line)
        lows, highs = (np.array(line.split()[-3:], float) for line in lines[start : start + 2])
        return highs - lows

    assert (widths("--coverage", 0.99) > widths()).all()
    refused = mammocad("budget", borderline / "cad-sr.dcm")
    assert (refused.returncode, "is not a result" in refused.stderr) == (2, True)
