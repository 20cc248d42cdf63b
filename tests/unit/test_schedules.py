"""Reprocessing from the node's own store, on a clock that the test sets."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from node.config.cron import cron_trigger
from node.errors import TaskError
from node.work import tasks
from tests.support.bench import DAY_SECONDS
from tests.support.images import left_cc, study, thumbnail, truncated

ROME = ZoneInfo("Europe/Rome")
NIGHTLY = {"name": "nightly", "cron": "0 1 * * *", "confirm_patient": False}
# Settings under which the synthetic mass is still marked, and under which it is not.
RESEEDED, BLIND = {"seed": 1}, {"masses": {"threshold": 100}}


def firings(line, start, count):
    trigger, moment = cron_trigger(line, ROME), start
    for _ in range(count):
        moment = trigger.get_next_fire_time(None, moment + timedelta(seconds=1))
        yield moment


def scheduled(bench, take, **settings):
    """Install a schedule at the next noon, thirteen hours before it first fires."""
    noon = datetime.fromtimestamp(bench.now, ROME).replace(hour=12, minute=0) + timedelta(days=1)
    bench.configure(time_zone="Europe/Rome", schedules=[NIGHTLY | {"take": take} | settings])
    bench.wait(noon.timestamp() - bench.now)


def requests(bench):
    return bench.ask("SELECT state FROM requests ORDER BY id")


@given(st.sets(st.integers(0, 7), min_size=1))
def test_weekdays_count_from_sunday_as_in_cron(days):
    line = f"0 1 * * {','.join(map(str, days))}"
    fired = {
        int(each.strftime("%w")) for each in firings(line, datetime(2027, 1, 1, tzinfo=ROME), 8)
    }
    assert fired == {day % 7 for day in days}


@pytest.mark.parametrize(
    ("line", "days"),
    [("0 1 * * MON-fri", [4, 5, 6]), ("0 1 * * 6-7", [2, 3, 9]), ("0 1 5 * sun", [3, 5, 10])],
)
def test_cron_lines(line, days):
    assert [each.day for each in firings(line, datetime(2027, 1, 1, 2, tzinfo=ROME), 3)] == days


def test_a_time_that_summer_time_skips_still_fires_that_night():
    fired = firings("30 2 * * *", datetime(2027, 3, 27, tzinfo=ROME), 3)
    assert [each.day for each in fired] == [27, 28, 29]


def test_it_fires_in_the_sites_zone_and_catches_up_once(bench):
    bench.answer(truncated(thumbnail()))
    scheduled(bench, "failed")
    bench.wait(12 * 3600)
    assert not requests(bench)
    bench.wait(2 * 3600)
    assert requests(bench) == ["done"]
    bench.wait(5 * DAY_SECONDS)
    bench.wait(3600)
    assert requests(bench) == ["done", "done"]
    assert len(bench.documents()) == 1


def test_it_keeps_to_its_hours_its_pace_and_its_number(bench):
    bench.answer(*(truncated(thumbnail()) for _ in range(4)))
    scheduled(bench, "failed", hours="23:00-01:45", studies_per_hour=2, max_studies=3)
    starts = []
    for _ in range(38 * 12):
        done = requests(bench).count("done")
        bench.wait(300)
        starts += [datetime.fromtimestamp(bench.now, ROME)] * (requests(bench).count("done") - done)
    assert [each.strftime("%H:%M") for each in starts[:4]] == ["01:00", "01:30", "23:00", "01:00"]
    assert min(later - first for first, later in pairwise(starts)) >= timedelta(minutes=30)
    assert len(set(bench.ask("SELECT study_uid FROM requests"))) == 4


def test_it_waits_for_live_studies_and_comes_after_them(bench):
    bench.answer(truncated(thumbnail()))
    scheduled(bench, "failed")
    bench.now += DAY_SECONDS
    bench.scheduler.step()
    bench.receive(thumbnail())
    assert not bench.reprocessor.step()
    bench.due()[0].action()
    assert not bench.due()
    assert bench.reprocessor.step()
    bench.receive(thumbnail())
    assert [job.study_id for job in bench.due()] == [3, 1]


@pytest.mark.parametrize(
    ("deliver", "analysis", "outcome"),
    [
        ("first", BLIND, "superfluous"),
        ("changed", RESEEDED, "superfluous"),
        ("changed", BLIND, {"pending"}),
        ("never", BLIND, "superfluous"),
    ],
)
def test_what_replaces_a_good_result(bench, deliver, analysis, outcome):
    bench.answer(left_cc())
    bench.configure(analysis=analysis)
    scheduled(bench, "outdated", deliver=deliver)
    bench.wait(DAY_SECONDS)
    bench.wait(DAY_SECONDS)
    earlier = {"pending"} if outcome == "superfluous" else {"cancelled"}
    assert bench.delivery_states() == [earlier, outcome]
    assert requests(bench) == ["done"]


def test_a_failure_that_has_passed_is_replaced(bench, monkeypatch):
    def crash(task, *arguments):
        if task is tasks.analyse_image:
            raise TaskError("the worker crashed")
        return task(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(bench.workers, "run", crash)
        bench.answer(left_cc())
    bench.deliver()
    assert "incomplete: L CC: the worker crashed" in bench.status()
    scheduled(bench, "failed")
    bench.wait(DAY_SECONDS)
    assert bench.delivery_states() == [{"delivered"}, {"pending"}]
    assert bench.ask("SELECT state FROM studies") == ["closed"]


def test_it_releases_neither_a_silent_trial_nor_old_studies(bench):
    bench.answer(left_cc(StudyDate="20000101"))
    bench.configure(deliver=False)
    bench.answer(left_cc())
    bench.configure(deliver=True, analysis=BLIND)
    scheduled(bench, "outdated", deliver="changed")
    bench.wait(DAY_SECONDS)
    bench.wait(60)
    assert bench.delivery_states() == ["old", "silent", "silent", "old"]


def test_a_study_that_keeps_failing_starves_no_other(bench):
    bench.answer(*(truncated(thumbnail()) for _ in range(2)))
    bench.spool.discard(*bench.ask("SELECT file FROM instances WHERE study_id = 2"))
    scheduled(bench, "failed", studies_per_hour=1)
    bench.wait(13.5 * 3600)
    bench.wait(3600)
    assert requests(bench) == ["waiting", "done"]


@pytest.mark.parametrize("phase", ["fetching", "running"])
def test_an_image_that_arrives_meanwhile_is_answered_as_usual(bench, phase):
    first, late, *_ = study()
    bench.answer(first)
    bench.deliver()
    bench.configure(analysis=RESEEDED)
    scheduled(bench, "outdated")
    bench.now += DAY_SECONDS
    bench.scheduler.step()
    assert bench.reprocessor.step()
    with bench.ledger.transaction() as session:
        session.execute(text(f"UPDATE requests SET state = '{phase}'"))
    bench.answer(late)
    assert bench.delivery_states() == [{"delivered"}, {"pending"}]
