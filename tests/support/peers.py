"""Real processes on loopback: the node, Orthanc and DCMTK; and a line that can be stalled."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import closing, suppress
from io import BytesIO
from itertools import count

from pydicom import dcmread
from sqlalchemy import text

from node.ledger.database import Ledger
from tests.support import loopback, needs

HOST = "127.0.0.1"
MAMMOCAD = [sys.executable, "-m", "node"]
ALL_RESULTS = '["cad-sr", "measurements", "captures", "presentation-state"]'
# A block for each test process, below the range from which the system gives out ports: any
# outgoing connection could take one of those while a node restarts.
_PORTS = count(20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


def wait_for(condition, patience_seconds=180):
    deadline = time.monotonic() + patience_seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return outcome


def free_port():
    return next(port for port in _PORTS if not is_listening(port))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def mammocad(*arguments, **options):
    command = [*MAMMOCAD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def storescu(port, paths, *options, calling="MODALITY", called="MAMMOCAD"):
    """Start DCMTK's sender; `finish` waits for it."""
    command = [needs.program("storescu", "dcmtk"), "-v", "-aet", calling, "-aec", called, *options]
    command += [HOST, str(port), *map(str, paths)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(sender):
    """Return how many objects got Success, and all that the sender printed."""
    output = sender.communicate(timeout=180)[0]
    return output.count("Received Store Response (Success)"), output


def destination(port, name="pacs", results=ALL_RESULTS):
    return (
        f'[[destinations]]\nname = "{name}"\nae_title = "PACS"\nhost = "{HOST}"\n'
        f"port = {port}\nresults = {results}\n"
    )


class Node:
    """`mammocad serve` in a process of its own."""

    def __init__(self, folder):
        self.port, self.process = free_port(), None
        self.config, self.data_dir = folder / "node.toml", folder / "data"
        self._log = folder / "node.log"

    def configure(self, *tables, max_age_days=20000, quiet_seconds=600, trials=4):
        self.config.write_text(
            f'data_dir = "data"\nworkers = 2\n[listen]\nport = {self.port}\n'
            f"[analysis]\ntrials = {trials}\n[studies]\nsettle_seconds = 0.5\n"
            f"quiet_seconds = {quiet_seconds}\nmax_age_days = {max_age_days}\n" + "".join(tables)
        )
        return self

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*MAMMOCAD, "serve", "--config", self.config], stderr=log
            )
        wait_for(lambda: "is listening" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def send(self, paths, *options):
        stored, output = finish(storescu(self.port, paths, *options))
        assert stored == len(paths), output

    def command(self, *arguments):
        return mammocad(*arguments, "--config", self.config)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def worker_pids(self):
        listing = ["pgrep", "-P", str(self.process.pid), "-f", "spawn_main"]
        return [int(pid) for pid in subprocess.run(listing, capture_output=True).stdout.split()]

    def ask(self, sql):
        with closing(Ledger(self.data_dir)) as ledger, ledger.transaction() as session:
            return session.scalars(text(sql)).all()

    def wait_until_idle(self, runs=1):
        """Until so many runs exist, no study is open and nothing is left to send."""
        busy = (
            "SELECT (SELECT count(*) FROM studies WHERE state = 'open')"
            " + (SELECT count(*) FROM deliveries WHERE state = 'pending')"
            " + (SELECT count(*) FROM instances WHERE standing = 'uncompared')"
            f" + ((SELECT count(*) FROM runs) < {runs})"
        )
        wait_for(lambda: self.ask(busy) == [0])


def is_alive(pid):
    with suppress(OSError), open(f"/proc/{pid}/stat") as stat:
        return not re.search(r"\) [ZX] ", stat.read())
    return False


class Orthanc:
    def __init__(self, folder):
        self.folder, self.port, self._http_port, self.process = (
            folder,
            free_port(),
            free_port(),
            None,
        )

    def start(self, route_to=None):
        """With `route_to`, every object that it stores is also sent to the node on that port."""
        if not loopback.is_isolated():
            needs.missing(
                "Orthanc listens on every interface, so it needs a Linux network namespace"
            )
        script = self.folder / "route.lua"
        script.write_text("function OnStoredInstance(id) SendToModality(id, 'cad') end")
        settings = {
            "StorageDirectory": str(self.folder / "orthanc"),
            "HttpPort": self._http_port,
            "DicomPort": self.port,
            "DicomAet": "PACS",
            "DicomModalities": {"cad": ["MAMMOCAD", HOST, route_to or 1]},
            "LuaScripts": [str(script)] if route_to else [],
        }
        (self.folder / "orthanc.json").write_text(json.dumps(settings))
        command = [needs.program("Orthanc", "orthanc"), self.folder / "orthanc.json"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self._http_port) and is_listening(self.port))
        return self

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{HOST}:{self._http_port}{path}") as response:
            return response.read()

    def count(self, level):
        return len(json.loads(self.get(f"/{level}")))

    def results(self):
        files = (self.get(f"/instances/{each}/file") for each in json.loads(self.get("/instances")))
        datasets = (dcmread(BytesIO(content)) for content in files)
        return [each for each in datasets if each.get("Manufacturer") == "mammocad"]


class StallingLine:
    """Passes connections on to a port, and goes silent once it has carried so many bytes."""

    def __init__(self, target_port, allowance_bytes):
        self._target_port, self._allowance_bytes = target_port, allowance_bytes
        self._server = socket.create_server((HOST, 0))
        self._sockets = [self._server]
        self.port = self._server.getsockname()[1]
        self.has_stalled, self._is_open = threading.Event(), threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def resume(self):
        self._is_open.set()

    def close(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.resume()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(near := self._server.accept()[0])
                self._sockets.append(far := socket.create_connection((HOST, self._target_port)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                self._allowance_bytes -= len(chunk)
                if self._allowance_bytes < 0:
                    self.has_stalled.set()
                    self._is_open.wait()
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)


def kill(pid):
    os.kill(pid, signal.SIGKILL)
