"""`mammocad assess`, as users type it."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from node.datasets.tables import write_table
from tests.support import needs
from tests.support.cases import labelled_folder
from tests.support.images import as_bytes, changed, inbreast_study, left_cc, read_rows, truncated
from tests.support.peers import MAMMOCAD, mammocad, wait_for

MARKUP = "<script>document.title='ran'</script>"


def assessed(folder, out, *options):
    run = mammocad("assess", folder, "--out", out, *options)
    assert run.returncode == 0, run.stderr
    return json.loads((out / "assessment.json").read_text()), run.stdout


def masses(assessment):
    return assessment["performance"]["kinds"]["mass"]


@pytest.fixture
def folder(tmp_path):
    return labelled_folder(tmp_path / "cases")


def add_image(folder, name, content, truth):
    (folder / name).write_bytes(content)
    with (folder / "images.csv").open("a") as table:
        table.write(f"{name},SECRET3,,L,CC,test,,{truth}\n")


def test_the_report_counts_everything_names_nobody_and_keeps_text_as_text(folder, tmp_path):
    add_image(folder, "cut.dcm", as_bytes(truncated(left_cc(Manufacturer="=" + MARKUP))), "mass,1")
    add_image(folder, "junk.dcm", b"junk", "none,0")
    add_image(folder, "spot.dcm", as_bytes(left_cc(SeriesDescription="spot")), "none,0")
    add_image(folder, "unknown.dcm", as_bytes(left_cc()), ",")
    with (folder / "lesions.csv").open("a") as table:
        table.write("cut.dcm,mass,1,1,50,50,1\n")
    out = tmp_path / "out"
    assessment, _ = assessed(folder, out, "--trials", 4, "--title", MARKUP)

    counts = assessment["counts"]
    assert [counts[name] for name in ("listed", "analysed", "left_out", "failed")] == [8, 4, 2, 2]
    assert masses(assessment)["froc"]["configured"]["sensitivity"]["value"] == 2 / 4
    assert not assessment["seen_by_models"]
    figures = {row["figure"]: row for row in read_rows(out / "figures.csv")}
    assert (
        figures["performance / kinds / mass / froc / configured / sensitivity"]["measurement_low"]
        == "0.5"
    )
    assert ",'=<script>" in (out / "cases.csv").read_text()
    naming = [path.name for path in out.rglob("*.*") if b"SECRET" in path.read_bytes()]
    assert naming == ["key.csv"]

    command = [
        needs.program("chromium", "chromium"),
        "--headless",
        "--disable-gpu",
        "--disable-quic",
    ]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--no-first-run", f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [(out / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<h1>Assessment of mammocad: &lt;script&gt;" in page
    assert "<script" not in page
    assert {source[:11] for source in re.findall('(?:src|href)="([^"]*)', page)} == {"data:image/"}
    assert page.index("images listed") < page.index("FROC") < page.index("image failed")


@pytest.mark.slow
def test_it_resumes_after_a_kill_and_measures_what_analyze_reports(folder, tmp_path):
    out, options = tmp_path / "out", ["--trials", "32", "--workers", "1"]
    with subprocess.Popen(
        [*MAMMOCAD, "assess", folder, "--out", out, *options], stderr=subprocess.DEVNULL
    ) as first:
        done = wait_for(
            lambda: {path: path.stat().st_ino for path in out.glob("cache/images/*.json")}
        )
        first.send_signal(signal.SIGKILL)
    assert not (out / "report.html").exists()
    assessed(folder, out, *options, "--coverage", 0.8)
    assert done == {path: path.stat().st_ino for path in done}

    mammocad("analyze", folder, "--out", tmp_path / "node", *options)
    [document] = (json.loads(path.read_text()) for path in tmp_path.glob("node/*/result.json"))
    [study] = (json.loads(path.read_text()) for path in out.glob("cache/studies/*"))
    reported = document["result"]
    assert list(study["images"].values()) == list(reported["images"].values())
    assert [x["asymmetry"] for x in study["pairs"]] == [x["asymmetry"] for x in reported["pairs"]]


@pytest.mark.slow
def test_the_papers_methods_are_measured_beside_the_networks(folder, tmp_path):
    rows = (folder / "images.csv").read_text().splitlines()
    (folder / "images.csv").write_text("\n".join(rows[:1] + rows[2::2]))
    rows = (folder / "lesions.csv").read_text().splitlines()
    (folder / "lesions.csv").write_text("\n".join(x for x in rows if "_R_" not in x))
    assessment, printed = assessed(folder, tmp_path / "out", "--trials", 0, "--methods")
    methods = [each["settings"]["masses"] for each in assessment["comparisons"]]
    assert {each["method"] for each in methods} == {"network", "iris", "bayes"}
    assert {each["classifier"] for each in methods} == {"network", "haralick", "fractal"}
    assert "With the iris filter:" in printed
    assert assessment["masses"]["matching"] == {"pairs": 1, "both_true": 1, "one_true": 0}
    assert 'operating_point = "sensitive"' in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.slow
def test_a_printed_setting_can_be_pasted_compared_and_varied(folder, tmp_path):
    out = tmp_path / "out"
    first, printed = assessed(folder, out, "--trials", 0, "--false-marks", 0)
    pasted = tmp_path / "pasted.toml"
    pasted.write_text(printed[printed.index("# at most 0 false") :].partition("\n\n")[0])
    (tmp_path / "blind.toml").write_text(
        "[analysis.masses]\nthreshold = 100\n[analysis.asymmetry]\nrequired = true"
    )
    second, _ = assessed(
        *(folder, out, "--trials", 0, "--config", pasted, "--compare", tmp_path / "blind.toml"),
        *("--vary", "breast.skin_level", "--vary", "masses.threshold"),
    )
    chosen, configured = masses(first)["operating_points"][-1], masses(second)["froc"]["configured"]
    assert chosen | {"name": "configured"} == configured
    differences = {
        each["figure"]: each["second_minus_first"]
        for each in second["comparisons"][0]["differences"]
    }
    assert differences["mass: sensitivity, as configured"]["value"] == pytest.approx(
        -2 / 3, abs=1e-3
    )
    assert [each["parameter"] for each in second["influences"]] == [
        "masses.threshold",
        "breast.skin_level",
    ]
    page = (out / "report.html").read_text()
    assert "With the second configuration" in page
    assert "Which parameters matter" in page


def test_readers_are_merged_and_compared_with_the_cad(folder, tmp_path):
    for reader, rows in (("first", 500), ("second", 1000)):
        mask = np.zeros((1000, 750), np.uint8)
        mask[:rows] = 255
        Image.fromarray(mask).save(folder / f"{reader}.png")
    image = "images/SECRET_L_CC.dcm"
    (folder / "images.csv").write_text(
        f"file,patient,reader,findings,breast_mask\n{image},1,first,mass,first.png\n{image},1,second,none,second.png\n"
    )
    (folder / "lesions.csv").write_text(
        f"file,kind,x0,y0,x1,y1,reader\n{image},mass,270,380,350,460,first\n"
    )
    assessment, _ = assessed(folder, tmp_path / "out", "--trials", 0)
    assert [
        (each["reader"], each["missed_but_marked_by_cad"]) for each in masses(assessment)["readers"]
    ] == [("first", 0), ("second", 1)]
    assert [each["mean_dice"] for each in assessment["readers_anatomy"]] == [0.6667, 1]
    [breast] = assessment["anatomy"]
    # Against the whole image, of which the phantom's half ellipse covers 45%.
    assert breast["dice"]["value"] == pytest.approx(2 * 0.45 / 1.45, abs=0.01)
    assert "What the CAD adds to each reader" in (tmp_path / "out" / "report.html").read_text()


def test_outcomes_alone_are_enough_and_a_calibration_image_is_recognised(folder, tmp_path):
    disguised = changed(dcmread(inbreast_study()[1]), PatientID="X", ManufacturerModelName="Other")
    (folder / "real.dcm").write_bytes(as_bytes(disguised))
    (folder / "lesions.csv").unlink()
    (folder / "images.csv").write_text(
        "file;patient;malignant\nreal.dcm;1;1\nimages/SECRET_R_CC.dcm;2;0\n"
    )
    assessment, printed = assessed(folder, tmp_path / "out", "--trials", 0)
    assert [
        (each["level"], each["area"]["value"]) for each in assessment["performance"]["rocs"]
    ] == [("image", 1), ("study", 1)]
    assert assessment["seen_by_models"]["calibrate the model for masses"] == 1
    assert "not an independent test" in printed
    assert "Images with malignancy are told from the others with an ROC area of 1.00" in printed
    assert "not an independent test" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "box", "message"),
    [
        (["--split", "train"], "", "no image in split 'train'"),
        (["--vary", "typo"], "", "--vary typo: use all or one of breast.skin_level"),
        ([], "images/SECRET_L_CC.dcm,mass,3000,10,3100,90,1\n", "row 5: the box lies outside"),
    ],
)
def test_a_mistake_is_found_before_any_analysis(folder, tmp_path, options, box, message):
    with (folder / "lesions.csv").open("a") as table:
        table.write(box)
    run = mammocad("assess", folder, "--out", tmp_path / "out", *options)
    assert (run.returncode, message in run.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_real_masses_and_a_cluster_are_marked_with_few_false_marks(tmp_path):
    source = needs.data("inbreast")
    (tmp_path / "images").symlink_to(source / "images")
    images, lesions = (read_rows(source / name) for name in ("images.csv", "lesions.csv"))
    first = sorted({row["patient"] for row in images})[:7]
    images = [row | {"pectoral_mask": ""} for row in images if row["patient"] in first]
    files = {row["file"] for row in images}
    write_table(tmp_path / "images.csv", images)
    write_table(tmp_path / "lesions.csv", [row for row in lesions if row["file"] in files])

    assessment, _ = assessed(tmp_path, tmp_path / "out", "--trials", 0)
    found = masses(assessment)["froc"]["configured"]
    clusters = assessment["performance"]["kinds"]["cluster"]["marking"]
    assert (found["lesions"], found["sensitivity"]["value"] >= 0.8) == (10, True)
    assert found["false_marks_per_image"]["value"] <= 0.6
    assert (clusters["images_with_lesion"], clusters["share_marked"]["value"]) == (2, 1)
    assert clusters["marks_per_benign_image"]["value"] <= 0.3


@pytest.mark.slow
def test_the_shipped_model_meets_its_floor_on_inbreast(tmp_path):
    assessment, _ = assessed(needs.data("inbreast"), tmp_path, "--trials", 0)
    sensitivities = {
        p["false_rate"]: p["sensitivity"]["value"] for p in masses(assessment)["froc"]["points"]
    }
    assert assessment["counts"]["analysed"] == 160
    assert sensitivities[0.5] >= 0.92
    assert sensitivities[1] >= 0.95
    assert masses(assessment)["marking"]["marks_per_image_without"]["value"] <= 0.4
    assert masses(assessment)["malignancy"]["roc"]["area"]["value"] >= 0.8
    breasts = next(each for each in assessment["density"] if each["level"] == "breast")
    assert breasts["refitted_kappa"]["value"] >= 0.45
    marking = assessment["performance"]["kinds"]["cluster"]["marking"]
    assert (marking["images_with_lesion"], marking["share_marked"]["value"]) == (8, 1)
    assert marking["marks_per_benign_image"]["value"] <= 0.3
    calls = assessment["asymmetry"]["calls"]
    assert (calls["benign_studies"], calls["benign_studies_called"] <= 2) == (16, True)


@pytest.mark.slow
def test_real_pairs_are_left_out_in_turn_and_plotted_under_each_source(tmp_path):
    source = needs.data("mias")
    rows = read_rows(source / "images.csv")
    findings = {row["patient"]: set() for row in rows}
    for row in rows:
        findings[row["patient"]].add(row["findings"])
    kinds = ({"asymmetry", "none"}, {"none"})
    chosen = [p for kind in kinds for p in [p for p in findings if findings[p] == kind][:5]]
    (tmp_path / "images").symlink_to(source / "images")
    write_table(tmp_path / "images.csv", [row for row in rows if row["patient"] in chosen])

    assessment, printed = assessed(tmp_path, tmp_path / "out", "--trials", 2)
    regions, discs = assessment["asymmetry"]["refitted"]
    assert (regions["folds"], discs["name"]) == (10, "discs")
    for each in regions["sources"]:
        assert sum(pair["is_asymmetric"] for pair in each["pairs"]) == 5
        assert all(pair["interval"] for pair in each["pairs"])
        assert each["roc"]["area"]["value"] == regions["area"]["value"]
    assert "permutation p" in printed
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count('alt="Each pair’s degree of asymmetry"') == 2
    assert "There is no kappa" in page
