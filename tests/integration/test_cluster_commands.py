"""Clusters and their rules, through the commands."""

import json

import pytest
from PIL import Image
from pydicom import dcmread

from node.datasets.crops import read_crops
from node.datasets.synthetic import CLUSTERS_MM, synthetic_study
from tests.support import needs
from tests.support.answers import findings, items, value
from tests.support.images import changed, left_cc, saved
from tests.support.peers import mammocad

SPACING_MM = 0.125


@pytest.fixture(scope="module")
def right_cc(tmp_path_factory):
    return saved(synthetic_study(SPACING_MM)[:1], tmp_path_factory.mktemp("images"))[0]


def configuration(folder, more_rules, settings=""):
    (folder / "rules.txt").write_text(mammocad("rules").stdout + more_rules)
    text = f'data_dir = "data"\n[analysis.clusters]\nrules_file = "rules.txt"\n{settings}'
    (folder / "node.toml").write_text(text)
    return folder / "node.toml"


def test_a_cluster_reaches_both_reports_and_the_pictures(right_cc, tmp_path):
    run = mammocad("analyze", right_cc, "--out", tmp_path, "--trials", 4, "--explain", check=True)
    assert "R CC: cluster 1: the rules lean to" in run.stdout
    [folder] = tmp_path.iterdir()
    report, source = dcmread(folder / "cad-sr.dcm"), dcmread(right_cc)
    cluster = findings(report, "Calcification Cluster")[0]
    x_mm, y_mm = CLUSTERS_MM["R", "CC"]
    true_px = [source.Columns - x_mm / SPACING_MM, y_mm / SPACING_MM]
    assert value(cluster, "Center") == pytest.approx(true_px, abs=20)
    singles = findings(cluster, "Individual Calcification")
    assert len(singles) == value(cluster, "Number of calcifications") >= 10
    assert all(value(each, "Center") == pytest.approx(true_px, abs=60) for each in singles)
    assert not items(report, "Probability of cancer")
    measurements = dcmread(folder / "measurements.dcm")
    for name in ("Suspicion score", "Fuzzy malignant degree", "Haralick sum entropy"):
        assert value(items(measurements, name)[0], "Monte Carlo trials") in (4, 8)
    assert any("towards" in each.TextValue for each in items(measurements, "Comment"))
    with Image.open(folder / "view-1-R-CC-enhanced.png") as enhanced:
        assert enhanced.size == (source.Columns, source.Rows)
    assert (folder / "view-1-R-CC-cluster-1.png").stat().st_size > 50_000


def test_a_physicians_rule_moves_the_degree_and_raises_the_mark(right_cc, tmp_path):
    marks = []
    for more in ("", "IF count IS above 5 THEN malignant AND required\n"):
        config = configuration(tmp_path, more, "threshold = 100")
        run = mammocad(
            "analyze", right_cc, "--out", tmp_path / "o", "--trials", 0, "--config", config
        )
        [path] = tmp_path.glob("o/*/result.json")
        [image] = json.loads(path.read_text())["result"]["images"].values()
        marks.append(next(each for each in image["findings"] if each["kind"] == "cluster"))
    before, after = ({q["name"]: q["estimate"] for q in mark["quantities"]} for mark in marks)
    assert [mark["operating_point"] for mark in marks] == [1, 0]
    assert after["malignant_degree"] > before["malignant_degree"]
    assert (after["score"], after["suspicion"]) == (before["score"], before["suspicion"])
    assert "if count is above 5" in run.stdout


def test_check_names_the_line_of_a_mistake(tmp_path):
    config = configuration(tmp_path, "IF cuont IS high THEN benign\n")
    line = len((tmp_path / "rules.txt").read_text().splitlines())
    run = mammocad("check", "--config", config)
    assert run.returncode == 2
    assert f'rules.txt: line {line}: "cuont" is not a feature' in run.stderr


def test_an_image_too_coarse_for_clusters_does_not_read_as_free_of_them(tmp_path):
    [path] = saved([changed(left_cc(), ImagerPixelSpacing=[0.3, 0.3])], tmp_path)
    run = mammocad("analyze", path, "--out", tmp_path / "out", "--trials", 0, check=True)
    assert "searched for masses." in run.stdout
    assert "NOT ANALYSED for clusters: pixels over 0.25 mm" in run.stdout
    [report] = map(dcmread, tmp_path.glob("out/*/cad-sr.dcm"))
    assert "NOT ANALYSED for clusters" in value(report, "Impression Description")
    assert value(report, "CAD Processing and Findings Summary").startswith("Not all algorithms")
    assert (
        value(items(report, "Failed Detections")[0], "Detection Performed")
        == "Calcification Cluster"
    )


def test_assess_counts_a_mark_that_only_a_rule_makes_required(right_cc, tmp_path):
    (tmp_path / "a.dcm").symlink_to(right_cc)
    (tmp_path / "images.csv").write_text("file,patient,findings,birads\na.dcm,1,none,1\n")
    config = configuration(tmp_path, "IF count > 5 THEN required\n", "threshold = 100")
    mammocad(
        "assess", tmp_path, "--out", tmp_path / "o", "--trials", 2, "--config", config, check=True
    )
    assessment = json.loads((tmp_path / "o" / "assessment.json").read_text())
    figures = assessment["performance"]["kinds"]["cluster"]
    assert figures["froc"]["configured"]["false_marks_per_image"]["value"] == 1
    assert figures["marking"]["marks_per_benign_image"]["value"] == 1
    assert len(assessment["rule_influences"]["cluster"]) >= 26


def test_real_malignant_crops_are_marked_and_plainly_benign_ones_are_not(tmp_path):
    crops = read_crops(needs.data("cbis-calcification-crops"), "validation")[::4]
    rows = ["file,patient,malignant,pathology"]
    for crop in crops:
        (tmp_path / crop.path.name).symlink_to(crop.path)
        pathology = "" if crop.was_recalled else "BENIGN_WITHOUT_CALLBACK"
        rows.append(f"{crop.path.name},{crop.patient},{int(crop.is_malignant)},{pathology}")
    (tmp_path / "crops.csv").write_text("\n".join(rows))
    mammocad("assess-crops", tmp_path, "--spacing-mm", 0.092, "--out", tmp_path, check=True)
    figures = json.loads((tmp_path / "crops.json").read_text())
    marked = {each["name"]: each["share_marked"]["value"] for each in figures["groups"]}
    assert marked["malignant"] > 0.55
    assert marked["benign, not recalled"] < 0.15
    assert all(each["area"]["value"] > 0.7 for each in figures["scores"][:2])
    assert len(figures["rule_influences"]) >= 26
