import os
import time

import pytest

from node.errors import TaskError
from node.work.pools import LocalPool, StoppedError
from node.work.workers import Workers
from tests.support.images import NO_TRIALS
from tests.support.peers import is_alive, kill, wait_for


@pytest.fixture
def workers():
    with Workers(LocalPool(1), NO_TRIALS) as workers:
        workers.timeout_seconds = 1
        yield workers


@pytest.mark.parametrize(
    ("task", "argument", "message"),
    [(os._exit, 1, "crashed"), (time.sleep, 600, "ran out of time")],
)
def test_a_bad_task_fails_alone(workers, task, argument, message):
    with pytest.raises(TaskError, match=message):
        workers.run(task, argument)
    assert workers.run(abs, -1) == 1


def test_killing_an_idle_worker_fails_no_task(workers):
    pid = workers.run(os.getpid)
    kill(pid)
    wait_for(lambda: not is_alive(pid))
    assert workers.run(os.getpid) != pid


def test_stopped_workers_take_nothing(workers):
    workers.pool.stop()
    with pytest.raises(StoppedError):
        workers.run(abs, -1)
