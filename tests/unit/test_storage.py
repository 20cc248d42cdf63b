"""Retention, erasure and backup."""

import os
from contextlib import closing

import pytest
from pydicom import uid

from node import durable
from node.errors import InputError
from node.intake.spool import Spool, image_name, results_folder
from node.ledger.states import DeliveryState
from node.storage.backup import back_up, restore
from node.storage.housekeeping import FILES_LOCK, Housekeeper, empty_trash
from tests.support.bench import Bench
from tests.support.images import changed, left_cc, study, thumbnail

FORWARD = [{"name": "through", "forward": "pacs"}]


def files(folder):
    kinds = ("images", "results", "forward")
    paths = (path for kind in kinds for path in (folder / kind).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def stored(bench):
    return bench.ask("SELECT id FROM studies WHERE stored_bytes > 0 ORDER BY id")


def test_a_delivered_study_goes_after_30_days_and_its_record_stays(bench):
    first, late, *_ = study()
    bench.answer(first)
    bench.deliver()
    bench.keep_house(days=29.9)
    assert files(bench.spool.data_dir)
    bench.keep_house(days=0.2)
    assert not files(bench.spool.data_dir)
    assert bench.ask("SELECT detail FROM audit WHERE action = 'deleted'") == [
        "its files, after 30 days"
    ]
    bench.answer(late)
    assert [(len(x.images), x.result.is_complete) for x in bench.documents()] == [
        (1, True),
        (2, True),
    ]


@pytest.mark.parametrize("state", ["pending", "uncommitted", "refused", "expired"])
def test_nothing_undelivered_or_uncommitted_is_ever_deleted(bench, state):
    bench.configure(routes=FORWARD, limits={"reserve_megabytes": 1e12})
    bench.configure(studies={"retain_gigabytes": 1e-9, "withheld_days": 0, "record_days": 1})
    bench.answer(thumbnail(), thumbnail(SOPClassUID=uid.UltrasoundImageStorage))
    bench.deliver(DeliveryState(state))
    before = files(bench.spool.data_dir)
    bench.keep_house(days=1000)
    assert files(bench.spool.data_dir) == before
    assert stored(bench) == [1, 2]


def test_unanswered_held_and_withheld_studies_stay(bench):
    held = thumbnail()
    bench.answer(held, changed(held, SOPInstanceUID="1.2.3", PatientID="OTHER"))
    bench.answer(thumbnail(StudyDate="20000101"))
    bench.receive(thumbnail())
    bench.keep_house(days=1000)
    assert stored(bench) == [1, 2, 3]
    bench.configure(studies={"withheld_days": 90})
    bench.keep_house()
    assert stored(bench) == [1, 3]


def test_the_oldest_delivered_studies_make_room(bench):
    for _ in range(3):
        bench.answer(thumbnail())
    bench.deliver()
    bench.keep_house()
    size_bytes = sum(map(len, files(bench.spool.data_dir).values()))
    assert sum(bench.ask("SELECT stored_bytes FROM studies")) == size_bytes
    bench.configure(studies={"retain_gigabytes": 0.9 * size_bytes / 1e9})
    bench.keep_house()
    assert stored(bench) == [2, 3]


def test_a_study_without_its_images_is_not_answered_anew_until_they_come_again(bench):
    image = left_cc()
    bench.answer(image)
    bench.deliver()
    bench.keep_house(days=31)
    bench.configure(analysis={"seed": 1})
    for _ in range(3):
        bench.reprocess()
    assert "its images are no longer stored; send them again" in bench.status()
    assert len(bench.documents()) == 1
    bench.answer(image)
    bench.reprocess()
    assert [each.result.is_complete for each in bench.documents()] == [True, True]


def test_a_file_that_was_never_acknowledged_is_cleared_away(bench):
    bench.answer(thumbnail())
    [acknowledged] = bench.stored_images()
    os.link(acknowledged, bench.spool.incoming / acknowledged.name)
    (cut_off := bench.spool.new_incoming()).write_bytes(b"whole, but without its row")
    bench.spool.keep(cut_off, image_name(cut_off))
    housekeeper = Housekeeper(bench.config, bench.ledger)
    housekeeper.start()
    housekeeper.stop()
    assert (bench.stored_images(), list(bench.spool.incoming.iterdir())) == ([acknowledged], [])


def test_forgetting_leaves_no_byte_of_the_patient(bench):
    identity = {"PatientName": "ERASED^ONE", "PatientID": "ID-ERASED", "AccessionNumber": "AERASED"}
    image = left_cc(**identity)
    bench.configure(routes=FORWARD)
    bench.answer(image, thumbnail(PatientID="ID-KEPT"))
    with pytest.raises(InputError, match="not forwarded yet"):
        bench.forget("1")
    bench.forget("1", is_forced=True)
    everything = b"".join(x.read_bytes() for x in bench.spool.data_dir.rglob("*") if x.is_file())
    assert b"erased" not in everything.lower()
    assert b"ID-KEPT" in everything
    assert bench.ask("SELECT actor FROM audit WHERE action = 'forgotten'") == ["test"]
    bench.answer(image)
    assert bench.documents()[-1].revision == 2


def test_a_job_that_outlives_its_study_leaves_nothing(bench):
    bench.receive(left_cc())
    [job] = bench.due()
    bench.forget("1")
    bench.receive(thumbnail())
    job.action()
    empty_trash(bench.ledger, bench.spool, waits=True)
    assert bench.ask("SELECT analysis FROM instances") == [None]
    assert len(files(bench.spool.data_dir)) == 1


def test_a_record_goes_after_record_days(bench):
    bench.configure(studies={"record_days": 365})
    bench.answer(thumbnail())
    bench.deliver()
    bench.keep_house(days=364)
    assert bench.documents()
    bench.keep_house(days=2)
    assert bench.ask("SELECT state FROM studies") == ["forgotten"]


def test_a_restored_node_goes_on_where_the_backup_was(bench, tmp_path):
    bench.configure(routes=FORWARD)
    bench.answer(thumbnail(), thumbnail())
    back_up(bench.ledger, bench.spool, tmp_path / "backup")
    bench.forget("1", is_forced=True)
    bench.receive(left_cc())
    back_up(bench.ledger, bench.spool, tmp_path / "backup")
    assert files(tmp_path / "backup") == files(bench.spool.data_dir)

    restore(tmp_path / "backup", Spool(tmp_path / "new", 0))
    restored = Bench(tmp_path / "new")
    with closing(restored.ledger):
        assert restored.status() == bench.status()
        assert files(tmp_path / "new") == files(bench.spool.data_dir)
        restored.wait(1000)
        assert restored.documents()[-1].result.is_complete


def test_nothing_is_deleted_during_a_backup(bench):
    bench.answer(thumbnail())
    bench.deliver()
    with bench.spool.lock(FILES_LOCK, waits=True):
        bench.keep_house(days=31)
        assert bench.stored_images()
    bench.keep_house()
    assert not bench.stored_images()


def test_backup_and_restore_overwrite_nothing_else(bench, tmp_path):
    (tmp_path / "other" / "images").mkdir(parents=True)
    with pytest.raises(InputError, match="neither empty nor a backup"):
        back_up(bench.ledger, bench.spool, tmp_path / "other")
    with pytest.raises(InputError, match="cannot lie in the data folder"):
        back_up(bench.ledger, bench.spool, bench.spool.data_dir / "backup")
    with pytest.raises(InputError, match="no finished backup"):
        restore(tmp_path / "other", Spool(tmp_path / "new", 0))
    back_up(bench.ledger, bench.spool, tmp_path / "backup")
    with pytest.raises(InputError, match="has a ledger"):
        restore(tmp_path / "backup", bench.spool)


def test_an_image_that_was_refiled_and_forgotten_can_come_again(bench):
    image = thumbnail()
    bench.answer(image)
    bench.answer(refiled := changed(image, StudyInstanceUID="1.2.3"))
    bench.forget("1.2.3")
    bench.answer(refiled)
    assert [each.study_uid for each in bench.documents()] == [image.StudyInstanceUID, "1.2.3"]


def test_forgetting_takes_an_answer_that_a_crash_left_without_its_row(bench):
    bench.receive(image := thumbnail())
    durable.write(bench.spool.data_dir / results_folder(image.StudyInstanceUID, 1) / "a.dcm", b"")
    bench.forget("1")
    assert not files(bench.spool.data_dir)
