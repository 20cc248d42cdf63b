"""A real scheduler and two workers, over TLS."""

import json
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pytest

import processing
from node.config.loading import load_config
from node.errors import InputError, TaskError
from node.work.pools import StoppedError
from node.work.workers import Workers
from tests.support.images import analysed, left_cc, saved, study
from tests.support.peers import HOST, MAMMOCAD, Node, free_port, http, table, wait_for


class Service:
    def __init__(self, role, config, log, **options):
        self.log = log
        with log.open("w") as file:
            command = [*MAMMOCAD, role, "--config", config]
            self.process = subprocess.Popen(command, stderr=file, **options)

    def wait_until(self, words):
        wait_for(lambda: words in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    @property
    def core_seconds(self):
        return sum(x.cpu_times().user for x in psutil.Process(self.process.pid).children())

    def kill(self):
        self.process.kill()
        self.process.wait()


def dask_table(port, tls):
    keys = tls.model_dump(exclude={"client_certificates"})
    return table("[dask]", scheduler=f"tls://{HOST}:{port}", **keys)


@pytest.fixture
def start(tmp_path, node, certificates, stack):
    """Starts a part of the node's cluster."""
    node.dask_port, started = free_port(), []
    node.configure(dask_table(node.dask_port, certificates.node), workers=1, trials=4)

    def start(role, **options):
        started.append(Service(role, node.config, tmp_path / f"{len(started)}.log", **options))
        stack.callback(started[-1].kill)
        return started[-1]

    return start


def with_other_model(folder):
    """A copy of the package in which one fitted number differs."""
    shutil.copytree(Path(processing.__file__).parent, folder / "processing")
    path = folder / "processing/models/density.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"width": 0.5}))
    return folder


def at_work(workers):
    """Wait until one of them has been analysing for a while."""
    before = {each: each.core_seconds for each in workers}
    return wait_for(lambda: next((x for x in workers if x.core_seconds > before[x] + 0.5), None))


def test_the_numbers_are_the_local_ones_whatever_is_killed(start, node, tmp_path):
    scheduler, stranger = start("scheduler"), start("worker", cwd=with_other_model(tmp_path / "x"))
    node.start()
    images = study(PatientName="SECRET^NAME")
    node.send(saved(images, tmp_path / "in"))
    wait_for(lambda: b"refused for other models" in http(node.http_port, "/health")[1])
    assert node.ask("SELECT count(analysis_key) FROM instances") == [0]

    workers = [each.wait_until("has joined") for each in (start("worker"), start("worker"))]
    wait_for(lambda: node.ask("SELECT count(analysis_key) FROM instances") != [0])
    workers.remove(victim := at_work(workers))
    victim.kill()
    at_work(workers)
    scheduler.kill()
    assert node.ask("SELECT count(*) FROM runs") == [0]
    start("scheduler")
    node.wait_until_idle()

    [document], settings = node.documents(), load_config(node.config).analysis
    assert document.result.is_complete
    remote, local = document.result.images[images[1].SOPInstanceUID], analysed(images[1], settings)
    assert remote.density == local.density
    assert remote.marks[0].quantities == local.marks[0].quantities
    assert stranger.process.poll() is None
    assert not any("SECRET" in log.read_text() for log in tmp_path.glob("*.log"))


def test_assess_and_bad_tasks_on_a_cluster(start, node, tmp_path, certificates):
    scheduler, worker, config = start("scheduler"), start("worker"), load_config(node.config)
    for each in (scheduler, worker.wait_until("has joined")):
        ports = psutil.Process(each.process.pid).net_connections()
        assert {x.laddr.ip for x in ports if x.status == psutil.CONN_LISTEN} == {HOST}
    with Workers.of(config) as workers:
        assert workers.run(os.getppid) == worker.process.pid
        with pytest.raises(ZeroDivisionError):
            workers.run(divmod, 1, 0)
        with pytest.raises(TaskError, match="ran out of time"):
            workers.pool.attempt(partial(time.sleep, 600), 0.2)

    [path] = saved([left_cc()], tmp_path / "labelled")
    (path.parent / "images.csv").write_text(f"file,patient,findings\n{path.name},A,none\n")
    before = worker.core_seconds
    done = node.command("assess", path.parent, "--out", tmp_path / "out", "--trials", 0)
    assert done.returncode == 0, done.stderr
    assert worker.core_seconds > before + 0.3

    stranger = Node(tmp_path).configure(dask_table(node.dask_port, certificates.stranger))
    with pytest.raises(InputError, match="cannot be reached"):
        Workers.of(load_config(stranger.config))

    with ThreadPoolExecutor(1) as thread:
        with Workers.of(config) as workers:
            scheduler.process.send_signal(signal.SIGSTOP)
            waiting = thread.submit(workers.run, abs, -1)
        assert isinstance(waiting.exception(60), StoppedError)
    scheduler.process.send_signal(signal.SIGCONT)
    worker.process.terminate()
    assert worker.process.wait(60) == 0
