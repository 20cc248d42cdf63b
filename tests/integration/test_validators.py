"""Every kind of result, in every kind of ending, before three independent validators."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread

from node.datasets.synthetic import synthetic_study
from processing.lesions import calibration_key
from processing.settings import AnalysisSettings
from tests.support import needs
from tests.support.answers import answer, items, objects, value
from tests.support.images import (
    as_raw,
    inbreast_study,
    left_cc,
    sample,
    study,
    truncated,
    with_pixels,
)

PIXELMED = Path("/usr/share/java/pixelmed.jar")
TWO_TRIALS = AnalysisSettings(trials=2)
# PixelMed 20220618 wants the letter n where the standard means the number of operating points,
# and under a breast composition a relationship that the IOD forbids.
FALSE_ALARM = re.compile(
    r"Incorrect units - expected \(\{[01]:n\}|Template 4007 .* expected CONTAINS - found HAS PROP"
)


def findings():
    result = answer([dcmread(path) for path in inbreast_study()[:1]], TWO_TRIALS)
    points = {
        mark.operating_point
        for image in result.document.result.images.values()
        for mark in image.marks
    }
    assert points > {0}
    return result


def nothing_found():
    image = study()[0]
    result = answer([with_pixels(image, 1500 * (image.pixel_array > 0).astype("u2"))])
    assert not items(objects(result, "cad-sr")[0], "Certainty of Finding")
    return result


def partial_failure_revised():
    images = study()
    earlier = answer([truncated(images[0])]).document.objects
    return answer(
        [truncated(images[0]), images[1], as_raw(images[3])],
        TWO_TRIALS,
        revision=2,
        predecessors=earlier,
    )


def asymmetry_beside_implants():
    images = study()[:2]
    y, x = np.indices(images[1].pixel_array.shape)
    implant = np.hypot(x, y - 550) < 220
    right, left = (
        with_pixels(image, np.where(mask, 4000, image.pixel_array).astype("u2"))
        for image, mask in zip(images, (implant[:, ::-1], implant), strict=True)
    )
    result = answer([right, left], AnalysisSettings(trials=2, asymmetry={"required": True}))
    [report] = objects(result, "cad-sr")
    assert items(report, "Composite Feature")
    assert value(report, "Object type") == "Implant"
    return result


def cluster():
    result = answer(synthetic_study(0.125)[:1], TWO_TRIALS)
    assert items(objects(result, "cad-sr")[0], "Number of calcifications")
    return result


def mass_in_two_views():
    model = calibration_key(AnalysisSettings())
    site = {"model": model, "certainty": 1, "suspicion": 1, "intercept": -3}
    result = answer(study()[1::2], AnalysisSettings(trials=2, masses={"calibration": site}))
    [mass] = items(objects(result, "cad-sr")[0], "Composite Feature")
    assert 0 < value(mass, "Probability of cancer") < 100
    assert items(objects(result, "measurements")[0], "Shape")
    return result


def non_latin_name():
    header = sample("ge_ds_processing_utf8_header")
    return answer([left_cc(SpecificCharacterSet="ISO_IR 192", PatientName=str(header.PatientName))])


ENDINGS = {
    "findings": findings,
    "asymmetry": asymmetry_beside_implants,
    "cluster": cluster,
    "two views": mass_in_two_views,
    "none": nothing_found,
    "partial failure": partial_failure_revised,
    "total failure": lambda: answer([truncated(left_cc())]),
    "not attempted": lambda: answer([left_cc(ImagerPixelSpacing=None, SeriesDescription="spot")]),
    "non-Latin name": non_latin_name,
    "real device": lambda: answer([sample("ge_essential_presentation_jpegll")], TWO_TRIALS),
}


def output_of(*command):
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
    return run.returncode, run.stdout.decode("latin-1")


def dciodvfy_errors(path):
    status, output = output_of(needs.program("dciodvfy", "dicom3tools"), path)
    return re.findall("^Error.*", output, re.M) or ([output] if status else [])


def pixelmed_errors(path):
    if not PIXELMED.exists():
        needs.missing("needs PixelMed: apt-get install libpixelmed-java")
    # Its stylesheet is over the JDK's default limits for XPath.
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("TotalOp", "ExprOp", "ExprGrp")]
    # In a run this short, optimising and collecting in parallel cost as much as the work.
    short_run = ["-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    _, output = output_of(
        *(needs.program("java", "default-jre-headless"), *short_run, *limits, "-cp", PIXELMED),
        *("com.pixelmed.validate.DicomSRValidator", "-donotmatchcase"),
        *("-checkcontentitemorder", "-checktemplateid", path),
    )
    assert "Root Template Validation Complete" in output
    complaints = re.findall("^Error.*|.*illegal relationship.*|.*not in template.*", output, re.M)
    return [line for line in complaints if not FALSE_ALARM.search(line)]


@pytest.mark.parametrize("ending", ENDINGS)
def test_results_are_valid(ending, tmp_path):
    result = ENDINGS[ending]()
    result.save(tmp_path)
    for each in result.document.objects:
        path = tmp_path / each.file
        assert dciodvfy_errors(path) == []
        if each.kind in ("cad-sr", "measurements"):
            status, output = output_of(needs.program("dsrdump", "dcmtk"), path)
            assert status == 0
            assert re.findall("^[EWF]: (?!Check for template|The VR checker).*", output, re.M) == []
        # dcmpschk checks every name as if it were Latin-1.
        if each.kind == "presentation-state" and ending != "non-Latin name":
            assert "Test passed" in output_of(needs.program("dcmpschk", "dcmtk"), path)[1]
    assert pixelmed_errors(tmp_path / "cad-sr.dcm") == []


def test_the_validators_notice_a_broken_report(tmp_path):
    [report] = objects(answer([left_cc()]), "cad-sr")
    del report.CurrentRequestedProcedureEvidenceSequence
    del items(report, "Single Image Finding")[0].ContentSequence[0]
    report.save_as(tmp_path / "broken.dcm")
    assert dciodvfy_errors(tmp_path / "broken.dcm")
    assert pixelmed_errors(tmp_path / "broken.dcm")
