"""Real processes on loopback: the node, Orthanc and DCMTK; and a line that can be stalled."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import zlib
from contextlib import closing, suppress
from http.client import HTTPConnection
from io import BytesIO
from itertools import count
from pathlib import Path

from pydicom import dcmread
from sqlalchemy import text

from node.ledger.database import LEDGER_FILE, Ledger
from node.results.document import read_document
from tests.support import needs
from tests.support.images import as_bytes

HOST = "127.0.0.1"
os.environ["TCP_NODELAY"] = "1"  # for DCMTK and Orthanc, which otherwise pause between messages
MAMMOCAD = [sys.executable, "-m", "node"]
ALL_RESULTS = ["cad-sr", "measurements", "captures", "presentation-state"]
# A block for each test process, below the range from which the system gives out ports: any
# outgoing connection could take one of those while a node restarts.
_PORTS = count(20_000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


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


def table(title, **settings):
    lines = (f"{name} = {json.dumps(value, default=str)}\n" for name, value in settings.items())
    return f"{title}\n{''.join(lines)}"


def destination(port, name="pacs", results=ALL_RESULTS, **settings):
    peer = {"ae_title": "PACS", "host": HOST, "port": port}
    return table("[[destinations]]", name=name, results=results, **peer | settings)


def http(port, path, body=None, method=None):
    """Return the status and content of an answer on loopback."""
    with closing(HTTPConnection(HOST, port, timeout=120)) as connection:
        connection.request(method or ("POST" if body else "GET"), path, body)
        response = connection.getresponse()
        return response.status, response.read()


class Node:
    """`mammocad serve` in a process of its own."""

    def __init__(self, folder):
        self.port, self.http_port, self.process = free_port(), free_port(), None
        self.config, self.data_dir = folder / "node.toml", folder / "data"
        self._log = folder / "node.log"

    def configure(self, *tables, top="", listen="", workers=2, trials=0, **studies):
        studies = {"settle_seconds": 0.5, "quiet_seconds": 600, "max_age_days": 20000} | studies
        self.config.write_text(
            f'data_dir = "data"\nworkers = {workers}\n{top}\n'
            f"[listen]\nport = {self.port}\n{listen}\n"
            f"[console]\nport = {self.http_port}\n[analysis]\ntrials = {trials}\n"
            + table("[studies]", **studies)
            + "".join(tables)
        )
        return self

    def start(self, **environment):
        with self._log.open("w") as log:
            command = [*MAMMOCAD, "serve", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        wait_for(lambda: "is listening" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def send(self, paths, *options, **titles):
        stored, output = finish(storescu(self.port, paths, *options, **titles))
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
        with closing(sqlite3.connect(self.data_dir / LEDGER_FILE, timeout=60)) as ledger:
            return [row[0] for row in ledger.execute(sql)]

    def documents(self, which="ORDER BY study_id"):
        stored = self.ask(f"SELECT document FROM runs {which}")
        return [read_document(zlib.decompress(each)) for each in stored]

    def change(self, sql):
        with closing(Ledger(self.data_dir)) as ledger, ledger.transaction() as session:
            session.execute(text(sql))

    def wait_until_idle(self, runs=1, patience_seconds=180):
        """Until so many runs exist, no study is open and nothing is left to send."""
        busy = (
            "SELECT (SELECT count(*) FROM studies WHERE state = 'open')"
            " + (SELECT count(*) FROM deliveries WHERE state IN ('pending', 'uncommitted'))"
            " + (SELECT count(*) FROM requests WHERE state NOT IN ('done', 'failed'))"
            " + (SELECT count(*) FROM instances WHERE standing = 'uncompared')"
            f" + ((SELECT count(*) FROM runs) < {runs})"
        )
        wait_for(lambda: self.ask(busy) == [0], patience_seconds)


def is_alive(pid):
    with suppress(OSError), open(f"/proc/{pid}/stat") as stat:
        return not re.search(r"\) [ZX] ", stat.read())
    return False


class Orthanc:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.port, self.http_port = free_port(), free_port()
        self.url = f"http://{HOST}:{self.http_port}/dicom-web"

    def start(self, node_port=1, routes=False, tls=None, **settings):
        """With `routes`, every object that it stores is also sent to the node."""
        needs.loopback_only("Orthanc")
        script = self.folder / "route.lua"
        script.write_text("function OnStoredInstance(id) SendToModality(id, 'cad') end")
        node = {"AET": "MAMMOCAD", "Host": HOST, "Port": node_port, "UseDicomTls": bool(tls)}
        settings = {"SyncStorageArea": False} | settings
        settings |= {
            "StorageDirectory": str(self.folder / "orthanc"),
            "HttpPort": self.http_port,
            "DicomPort": self.port,
            "DicomAet": "PACS",
            "DicomModalities": {"cad": node},
            "LuaScripts": [str(script)] if routes else [],
        }
        if tls:
            settings |= {
                "DicomTlsEnabled": True,
                "DicomTlsCertificate": tls.certificate,
                "DicomTlsPrivateKey": tls.private_key,
                "DicomTlsTrustedCertificates": tls.trusted,
            }
        (self.folder / "orthanc.json").write_text(json.dumps(settings, default=str))
        command = [needs.program("Orthanc", "orthanc"), self.folder / "orthanc.json"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.http_port) and is_listening(self.port))
        return self

    def start_with_dicomweb(self, **settings):
        plugin = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
        if not plugin.exists():
            needs.missing("needs DICOMweb: apt-get install orthanc-dicomweb")
        return self.start(Plugins=[plugin], DicomWeb={"Enable": True}, **settings)

    def get(self, path):
        status, content = http(self.http_port, path)
        assert status == 200, content
        return content

    def upload(self, *datasets):
        for each in datasets:
            assert http(self.http_port, "/instances", as_bytes(each))[0] == 200

    def count(self, level):
        return len(json.loads(self.get(f"/{level}")))

    def objects(self):
        for each in json.loads(self.get("/instances")):
            yield dcmread(BytesIO(self.get(f"/instances/{each}/file")))

    def results(self):
        return [each for each in self.objects() if each.get("ManufacturerModelName") == "mammocad"]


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
