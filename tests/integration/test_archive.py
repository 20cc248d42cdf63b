"""Querying and retrieving, from Orthanc and from DCMTK's archive."""

import subprocess
from datetime import date

import pytest
from pydicom import uid

from node.imaging.building import new_uid
from node.intake.incoming import streaming_into
from node.pacs.archive import consulting
from node.work.wishes import Search
from tests.support import needs
from tests.support.images import changed, left_cc, saved, study, thumbnail
from tests.support.peers import HOST, finish, free_port, is_listening, storescu, wait_for


@pytest.fixture
def consult(bench, stack):
    """Make a port the bench's archive. With C-GET no listener is needed."""
    stack.enter_context(streaming_into(bench.spool, bench.config.limits))
    peer = {"ae_title": "PACS", "host": HOST, "retrieve": "get"}
    return lambda port, **settings: bench.configure(archive=peer | {"port": port} | settings)


@pytest.fixture
def dcmqrscp(tmp_path, stack):
    port, folder = free_port(), tmp_path / "dcmqrscp"
    folder.mkdir()
    (folder / "archive.cfg").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 65536\nMaxAssociations = 4\n"
        "HostTable BEGIN\nHostTable END\nVendorTable BEGIN\nVendorTable END\n"
        f"AETable BEGIN\nPACS {folder} RW (10, 100mb) ANY\nAETable END\n"
    )
    needs.loopback_only("dcmqrscp")
    command = [needs.program("dcmqrscp", "dcmtk"), "-c", folder / "archive.cfg"]
    stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
    wait_for(lambda: is_listening(port))
    return port


def fetch(bench, image):
    bench.request(image.StudyInstanceUID, fetches=True)
    bench.wait(0)


def test_every_study_is_found_in_a_pacs_that_caps_its_answers(bench, orthanc, consult):
    times = ["000000", "0759", "080000.5", "080100", "120000", "120000", "235959.9"]
    pattern = thumbnail()
    images = [
        changed(pattern, StudyInstanceUID=new_uid(), StudyDate=day, StudyTime=time)
        for day in ("20200131", "20200201", "20200202", "20200301")
        for time in times
    ]
    consult(orthanc.start(LimitFindResults=3).port)
    orthanc.upload(*images)
    with consulting(bench.config) as archive:
        found = [each.uid for each in archive.between(date(2020, 2, 1), date(2020, 2, 29))]
        assert sorted(found) == sorted(each.StudyInstanceUID for each in images[7:21])
        assert not archive.may_have_missed
    orthanc.upload(*(changed(images[4], StudyInstanceUID=new_uid()) for _ in range(3)))
    search = Search(bench.config, bench.ledger)
    search.choose([], [], (date(2020, 1, 31), date(2020, 1, 31)), 100)
    assert search.may_have_missed


def test_c_get_brings_only_2d_series_in_the_syntax_that_the_pacs_has(bench, orthanc, consult):
    image = left_cc()
    image.compress(uid.RLELossless, generate_instance_uid=False)
    others = [
        {"SOPClassUID": uid.BreastTomosynthesisImageStorage},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
        {"SeriesDescription": "L CC C-View"},
        {"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_PROJ"]},
    ]
    consult(orthanc.start().port)
    orthanc.upload(
        image, *(thumbnail(StudyInstanceUID=image.StudyInstanceUID, **x) for x in others)
    )
    fetch(bench, image)
    assert bench.ask("SELECT sop_uid FROM instances") == [image.SOPInstanceUID]
    assert bench.documents()[0].result.is_complete
    assert bench.delivery_states() == [{"pending"}]
    assert not any(bench.spool.incoming.iterdir())


def test_dcmtks_archive_is_retrieved_from_too(bench, dcmqrscp, consult, tmp_path):
    images = study(StudyDate="20200101")[:2]
    assert finish(storescu(dcmqrscp, saved(images, tmp_path), called="PACS"))[0] == 2
    consult(dcmqrscp)
    [choice] = Search(bench.config, bench.ledger).choose([], [], (date(2020, 1, 1),) * 2, 9)
    assert choice.uid == images[0].StudyInstanceUID
    fetch(bench, images[0])
    assert [len(each.images) for each in bench.documents()] == [2]


def test_a_stored_study_is_sent_only_if_the_pacs_confirms_its_patient(bench, orthanc, consult):
    same, merged, absent = (thumbnail(StudyDate="20000101") for _ in range(3))
    bench.answer(same, merged, absent)
    consult(orthanc.port)
    bench.reprocess("1")
    assert "reprocessing waiting: the archive: cannot connect" in bench.status()
    assert bench.ask("SELECT failures - outages FROM requests") == [0]
    orthanc.start().upload(same, changed(merged, PatientID="MERGED"))
    bench.now += 1
    for name in "23":
        bench.reprocess(name)
    assert bench.delivery_states() == [{"pending"}, "unconfirmed", "unconfirmed"]
    assert "the archive has the study under another patient" in bench.status()
    assert "the archive does not have the study" in bench.status()
    fetch(bench, merged)
    assert bench.delivery_states()[-1] == {"pending"}
    assert bench.ask("SELECT revision FROM runs WHERE study_id = 2 AND NOT is_withdrawn") == [2]


def test_deleted_images_are_fetched_again(bench, orthanc, consult):
    image = left_cc()
    bench.answer(image)
    bench.deliver()
    bench.keep_house(days=31)
    orthanc.start().upload(image)
    consult(orthanc.port)
    bench.configure(analysis={"seed": 1})
    bench.reprocess()
    assert [each.result.is_complete for each in bench.documents()] == [True, True]


def test_a_forgotten_study_is_fetched_whole_on_request(bench, orthanc, consult):
    images = study()[:2]
    bench.answer(*images)
    bench.forget("1")
    consult(orthanc.start().port)
    orthanc.upload(*images)
    bench.reprocess()
    assert [len(each.images) for each in bench.documents()] == [2]


def test_a_study_that_came_in_part_is_not_answered_until_it_is_whole(
    bench, orthanc, consult, stalling_line
):
    images = [changed(each, SeriesInstanceUID=new_uid()) for each in study()[:3]]
    orthanc.start().upload(*images[:2])
    line = stalling_line(orthanc.port, int(1.5 * len(images[0].PixelData)))
    consult(line.port, timeout_seconds=2)
    fetch(bench, images[0])
    line.close()
    assert len(bench.stored_images()) == 1
    assert "failed: not retrieved" in bench.status()
    bench.receive(images[2], is_archive=True)  # as if a C-MOVE had gone on regardless
    bench.now += 1000
    assert not bench.due()
    consult(orthanc.port)
    bench.wait(0)
    assert [len(each.images) for each in bench.documents()] == [3]
