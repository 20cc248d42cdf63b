"""A real study, from DCMTK through the node into Orthanc."""

import signal
from collections import Counter

import pytest
from pydicom import dcmread

from node.datasets.folder import read_folder
from tests.support import needs
from tests.support.answers import findings, items, value
from tests.support.images import inbreast_study, saved, study
from tests.support.peers import destination, finish, is_alive, kill, storescu, wait_for

ONE_RESULT_SET = {"SR": 2, "OT": 5, "PR": 4}


def assert_one_result_set(node, orthanc):
    node.wait_until_idle()
    results = orthanc.results()
    assert Counter(each.Modality for each in results) == ONE_RESULT_SET
    assert {each.SOPInstanceUID for each in results} == set(
        node.ask("SELECT sop_uid FROM deliveries")
    )
    assert node.ask("SELECT revision FROM runs") == [1]
    assert (orthanc.count("patients"), orthanc.count("studies")) == (1, 1)
    [report] = (each for each in results if items(each, "Summary of Detections"))
    assert value(report, "Summary of Detections") == "Succeeded"
    return report


def test_a_real_study_comes_back_marked_under_the_same_patient(node, orthanc):
    paths = inbreast_study()
    node.configure(destination(orthanc.start().port), trials=2).start()
    assert finish(storescu(orthanc.port, paths, "-xt", called="PACS"))[0] == 4
    node.send(paths, "-xt")
    report = assert_one_result_set(node, orthanc)

    [cancer] = next(
        i for i in read_folder(needs.data("inbreast")) if i.path == paths[1]
    ).truth.lesions
    masses = findings(report, "Mammography breast density")
    [mark] = (each for each in masses if value(each, "Tracking Identifier") == "L CC mass 1")
    assert cancer.box.contains(value(mark, "Center"))
    assert value(mark, "Rendering Intent").startswith("Presentation Required")

    source = dcmread(paths[0])
    assert not any(
        str(secret) in node.log for secret in (source.PatientID, source.StudyInstanceUID)
    )
    assert all(path.stat().st_mode & 0o077 == 0 for path in node.data_dir.rglob("*"))
    assert node.stop() == 0


def test_an_old_study_is_sent_once_it_is_released(node, orthanc, tmp_path):
    node.configure(destination(orthanc.start().port), max_age_days=30).start()
    images = study(StudyDate="20000101")
    node.send(saved(images, tmp_path / "study"))
    node.wait_until_idle()
    assert "`mammocad reprocess 1` releases it" in node.log
    assert not orthanc.results()
    assert node.command("reprocess", images[0].StudyInstanceUID).returncode == 0
    assert_one_result_set(node, orthanc)


def test_kill_while_receiving(node, orthanc, stalling_line, tmp_path):
    paths = saved(study(), tmp_path / "study")
    node.configure(destination(orthanc.start().port)).start()
    line = stalling_line(node.port, int(2.5 * paths[0].stat().st_size))
    sender = storescu(line.port, paths)
    wait_for(lambda: line.has_stalled.is_set() and any((node.data_dir / "incoming").iterdir()))
    node.stop(signal.SIGKILL)
    line.close()
    assert finish(sender)[0] == 2
    node.start()
    assert not any((node.data_dir / "incoming").iterdir())
    node.send(paths[2:])
    assert_one_result_set(node, orthanc)


@pytest.mark.parametrize("victim", ["node", "worker"])
def test_kill_while_analysing(node, orthanc, victim, tmp_path):
    node.configure(destination(orthanc.start().port), trials=4).start()
    node.send(saved(study(), tmp_path / "study"))
    wait_for(lambda: node.ask("SELECT id FROM instances WHERE analysis IS NOT NULL"))
    workers = node.worker_pids
    assert len(workers) == 2
    if victim == "worker":
        kill(workers[0])
    else:
        node.stop(signal.SIGKILL)
        assert not node.ask("SELECT id FROM runs")
        wait_for(lambda: not any(map(is_alive, workers)))
        node.start()
    assert_one_result_set(node, orthanc)


def test_kill_while_sending(node, orthanc, stalling_line, tmp_path):
    line = stalling_line(orthanc.start().port, 4_000_000)
    node.configure(destination(line.port)).start()
    node.send(saved(study(), tmp_path / "study"))
    wait_for(line.has_stalled.is_set)
    node.stop(signal.SIGKILL)
    line.close()
    assert 0 < len(orthanc.results()) < 11
    node.configure(destination(orthanc.port)).start()
    assert_one_result_set(node, orthanc)
