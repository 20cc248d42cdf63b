"""When a study is answered, and what a later object does to the answer."""

import shutil
from types import SimpleNamespace

import pytest
from pydicom import dcmread, uid
from sqlalchemy import text

from node.imaging.building import item, new_uid
from node.work import coordinator
from node.work.dispatch import silence
from tests.support.bench import MODALITY, PACS
from tests.support.images import (
    as_raw,
    changed,
    left_cc,
    rejection_note,
    study,
    thumbnail,
    truncated,
    with_pixels,
)
from tests.support.peers import wait_for


def another(dataset, **attributes):
    return changed(dataset, SOPInstanceUID=new_uid(), **attributes)


def test_four_views_90_s_apart_and_a_repeat_give_one_result(bench):
    images = study()
    for image in images[:3]:
        bench.receive(image)
        bench.wait(90)
    bench.receive(images[3])
    bench.wait(45)
    bench.receive(another(images[0]))
    bench.wait(59)
    assert bench.workers.tasks == ["analyse_image"] * 5
    bench.wait(1)
    [document] = bench.documents()
    labels = [image.label for image in document.images.values()]
    assert labels == ["R CC #1", "R CC #2", "L CC", "R MLO", "L MLO"]


def test_an_incomplete_study_waits_longer_and_one_image_is_enough(bench):
    bench.receive(left_cc())
    bench.wait(299)
    assert not bench.documents()
    bench.wait(1)
    assert bench.documents()[0].result.is_complete


def test_a_sender_can_have_its_own_wait(bench):
    bench.receive(left_cc(), sender=MODALITY.model_copy(update={"quiet_seconds": 0}))
    bench.wait(0)
    assert bench.documents()


def test_no_answer_during_a_transfer_but_others_later_ones_do_not_count(bench):
    bench.receive(left_cc())
    bench.transfers.begin("slow")
    bench.wait(1000)
    bench.transfers.begin("later")
    assert not bench.documents()
    bench.transfers.close("slow")
    bench.wait(0)
    assert bench.documents()


def test_an_answer_prepared_before_another_image_is_thrown_away(bench):
    first, second, *_ = study()
    bench.receive(first)
    bench.wait(0)
    bench.now += 300
    [stale] = bench.due()
    bench.receive(second)
    bench.now += 300
    stale.action()
    bench.wait(0)
    assert [len(document.images) for document in bench.documents()] == [2]


def test_a_late_image_makes_a_revision_although_the_first_images_are_gone(bench):
    first, late, *_ = study()
    bench.answer(first)
    shutil.rmtree(bench.spool.data_dir / "images")
    bench.answer(late)
    old, new = bench.documents()
    assert (new.revision, len(new.images), new.result.is_complete) == (2, 2, True)
    assert bench.delivery_states() == [{"cancelled"}, {"pending"}]
    report = dcmread(bench.spool.data_dir / "results" / new.study_uid / "2" / "cad-sr.dcm")
    series = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert (
        series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == old.objects[0].reference.sop_uid
    )
    assert report.SeriesDescription.endswith("revision 2")


def test_resends_and_set_aside_objects_make_no_revision(bench):
    image = left_cc()
    raw = as_raw(image)
    image.SourceImageSequence = [item(ReferencedSOPInstanceUID=raw.SOPInstanceUID)]
    bench.answer(image)
    repacked = changed(image, StationName="ARCHIVE", IssuerOfPatientID="HOSPITAL")
    repacked.compress(uid.RLELossless, generate_instance_uid=False)
    spot = another(image, SeriesDescription="spot")
    ultrasound = another(image, SOPClassUID=uid.UltrasoundImageStorage)
    bench.answer(image, repacked, raw, spot, ultrasound, ultrasound)
    assert len(bench.documents()) == 1
    assert bench.workers.tasks.count("analyse_image") == 1
    assert len(bench.stored_images()) == 3
    assert "1 set aside: not a 2D mammogram (Ultrasound Image)" in bench.status()


def test_a_raw_image_waits_for_its_twin(bench):
    bench.receive(as_raw(left_cc()))
    bench.wait(100)
    assert not bench.workers.tasks
    bench.wait(200)
    kinds = {each.kind for each in bench.documents()[0].objects}
    assert kinds == {"cad-sr", "measurements", "captures"}


@pytest.mark.parametrize(
    "change",
    [
        {"PatientID": "RIGHT-ONE"},
        {"AccessionNumber": "A2"},
        {"StudyInstanceUID": "1.2.3"},
        {"ImageLaterality": "R"},
        {"SeriesDescription": "spot"},
        {"ViewCodeSequence": None, "ViewPosition": "ML"},
    ],
)
def test_a_correction_cancels_what_is_undelivered_and_answers_anew(bench, change):
    image = left_cc()
    bench.answer(image)
    bench.answer(changed(image, **change))
    assert bench.delivery_states() == [{"cancelled"}, {"pending"}]
    assert not bench.documents()[1].predecessors
    assert "remove" not in bench.status()


def test_a_correction_lists_what_was_delivered_for_removal(bench):
    images = study()[:2]
    bench.answer(*images)
    bench.deliver()
    bench.answer(changed(images[0], PatientID="RIGHT-ONE"))
    assert "held: its images disagree on the patient" in bench.status()
    bench.answer(changed(images[1], PatientID="RIGHT-ONE"))
    wrong, right = bench.documents()
    assert f"remove from pacs: cad-sr {wrong.objects[0].reference.sop_uid}" in bench.status()
    report = dcmread(bench.spool.data_dir / "results" / right.study_uid / "2" / "cad-sr.dcm")
    assert report.PatientID == "RIGHT-ONE"


def test_other_pixels_under_a_known_uid_are_kept_and_reported(bench):
    image = left_cc()
    other = with_pixels(image, image.pixel_array[::-1], SeriesInstanceUID=new_uid())
    bench.answer(image)
    bench.answer(other, other)
    assert (len(bench.documents()), len(bench.stored_images())) == (1, 2)
    assert bench.status().count("CONFLICT") == 1


def test_a_whole_copy_repairs_a_truncated_image(bench):
    image = left_cc()
    bench.answer(truncated(image))
    assert "truncated" in bench.status()
    bench.answer(image)
    assert [document.result.is_complete for document in bench.documents()] == [False, True]


def test_disagreeing_patients_and_studies_without_a_mammogram_send_nothing(bench):
    first, second, *_ = study()
    bench.answer(first, changed(second, PatientID="OTHER"))
    bench.answer(
        left_cc(SOPClassUID=uid.UltrasoundImageStorage), left_cc(QualityControlImage="YES")
    )
    assert not bench.documents()
    assert bench.status().count("no mammogram, so no result") == 2


def test_a_mammogram_without_spacing_is_answered_as_not_analysed(bench):
    bench.answer(left_cc(ImagerPixelSpacing=None))
    [document] = bench.documents()
    assert document.result.score is None
    assert document.set_aside[0].reason == "no usable pixel spacing"


def test_an_old_study_comes_last_and_waits_for_release(bench):
    bench.receive(left_cc(StudyDate="20000101"), left_cc())
    assert [job.key for job in bench.due()] == [("analyse", 2), ("analyse", 1)]
    bench.wait(300)
    assert bench.delivery_states() == [{"pending"}, "old"]
    assert "`mammocad reprocess 1` releases it" in bench.status()
    bench.reprocess()
    assert bench.delivery_states() == [{"pending"}, {"pending"}]


def test_reprocessing_makes_a_revision_only_if_something_changed(bench):
    bench.answer(left_cc())
    bench.deliver()
    bench.reprocess()
    assert bench.delivery_states() == [{"delivered"}]
    bench.configure(analysis={"trials": 2})
    bench.reprocess()
    assert bench.delivery_states() == [{"delivered"}, {"pending"}]


def test_order_of_arrival_and_uids_do_not_change_the_numbers(bench):
    bench.configure(analysis={"trials": 3})
    bench.answer(*study()[:2])
    bench.answer(*study()[1::-1])
    first, second = (document.result for document in bench.documents())
    assert list(first.images.values()) == list(second.images.values())
    assert first.score == second.score


@pytest.mark.parametrize("damage", [changed, truncated])
def test_another_patients_image_under_a_known_uid_is_named_in_its_own_study(bench, damage):
    first = study()[0]
    bench.answer(damage(first))
    bench.answer(left_cc(PatientID="OTHER", SOPInstanceUID=first.SOPInstanceUID))
    _, second = bench.documents()
    assert bench.delivery_states() == [{"pending"}, {"pending"}]
    assert second.result.score is None
    assert [each.reason for each in second.set_aside] == [
        "another image has the same SOP Instance UID"
    ]


def test_another_kind_of_object_never_displaces_an_image_with_its_uid(bench):
    image = left_cc()
    bench.answer(image, changed(image, SOPClassUID=uid.UltrasoundImageStorage))
    assert bench.documents()[0].result.is_complete


def test_a_corrected_spacing_makes_a_revision(bench):
    image = left_cc()
    bench.answer(image)
    bench.answer(changed(image, ImagerPixelSpacing=[0.18, 0.18]))
    assert [d.images[image.SOPInstanceUID].acquisition.spacing.x_mm for d in bench.documents()] == [
        0.2,
        0.18,
    ]


def test_reprocessing_serves_a_destination_that_came_later(bench):
    bench.answer(left_cc())
    bench.configure(destinations=[dict(PACS, name="archive", results=("captures",))])
    bench.reprocess()
    assert "pacs: 4 cancelled\n  archive: 2 pending" in bench.status()


@pytest.mark.parametrize("note_comes_first", [False, True])
def test_an_image_named_in_a_rejection_note_leaves_its_study(bench, note_comes_first):
    kept, rejected, *_ = study()
    for each in [[kept, rejected], [rejection_note(rejected)]][:: -1 if note_comes_first else 1]:
        bench.answer(*each)
    assert list(bench.documents()[-1].images) == [kept.SOPInstanceUID]
    assert bench.delivery_states() == [{"cancelled"}, {"pending"}][note_comes_first:]
    assert "1 set aside: named in a rejection note" in bench.status()


def test_rejecting_a_whole_study_withdraws_its_result_and_a_key_image_note_does_not(bench):
    image = left_cc()
    bench.answer(image)
    bench.deliver()
    bench.answer(rejection_note(image, title="113000"))
    assert "remove" not in bench.status()
    bench.answer(rejection_note(image, title="113038"))
    assert (len(bench.documents()), bench.status().count("remove from pacs")) == (1, 4)


def test_a_silent_trial_sends_nothing_and_leaves_no_backlog(bench):
    bench.answer(thumbnail())
    bench.configure(deliver=False)
    with bench.ledger.transaction() as session:
        silence(session)
    bench.answer(thumbnail())
    bench.reprocess("2")
    bench.configure(deliver=True)
    bench.answer(thumbnail())
    assert bench.delivery_states() == ["silent", "silent", {"pending"}]
    bench.reprocess("1")
    assert bench.delivery_states() == [{"pending"}, "silent", {"pending"}]


def test_a_study_whose_job_keeps_failing_fails_visibly_and_the_next_goes_on(bench, monkeypatch):
    bench.receive(thumbnail(), thumbnail())
    bench.wait(0)
    bench.now += 301
    with bench.ledger.transaction() as session:
        session.execute(text("UPDATE instances SET analysis = NULL WHERE id = 1"))
    monkeypatch.setattr(coordinator, "REST_SECONDS", 0)
    bench.workers.pool = SimpleNamespace(capacity=2, stop=lambda: None)
    runner = coordinator.Coordinator(bench.jobs, lambda: None)
    runner.start()
    wait_for(lambda: "open" not in bench.ask("SELECT state FROM studies"))
    runner.stop()
    assert "failed: internal error (ValidationError)" in bench.status()
    assert bench.ask("SELECT study_id FROM runs") == [2]


def test_a_study_that_is_refiled_image_by_image_gets_no_more_results_under_the_wrong_patient(bench):
    first = thumbnail()
    images = [first, another(first), another(first)]
    bench.answer(*images)
    for each in images:
        bench.receive(changed(each, PatientID="RIGHT-ONE", StudyInstanceUID="1.2.3"))
        bench.wait(5)
    bench.wait(300)
    assert [(x.study_uid == "1.2.3", len(x.images)) for x in bench.documents()] == [
        (False, 3),
        (True, 3),
    ]


def test_a_study_that_cannot_be_planned_fails_alone(bench):
    bench.receive(thumbnail(), thumbnail())
    with bench.ledger.transaction() as session:
        session.execute(text("UPDATE instances SET description = '{}' WHERE id = 1"))
    bench.wait(301)
    assert bench.ask("SELECT state FROM studies ORDER BY id") == ["failed", "incomplete"]
