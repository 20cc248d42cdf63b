"""Many senders and many mishaps, in an order that a seed decides; then an audit of the outcome."""

import hashlib
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom import uid

from tests.support import loopback
from tests.support.images import as_bytes, changed, study, with_pixels
from tests.support.peers import (
    Node,
    Orthanc,
    StallingLine,
    destination,
    finish,
    kill,
    storescu,
    table,
    wait_for,
)

SENDERS = 8
# The node is killed only in this first part. Its memory is watched in the rest.
ROUGH_SHARE = 0.5
_QUICK_RETRIES = {"longest_retry_seconds": 2, "commitment_seconds": 5}


@dataclass
class Soak:
    folder: Path
    studies: int
    kills: int
    seed: int
    most_seconds: float
    trouble_seconds: float

    def run(self):
        """Return what happened, or raise `AssertionError` with what was lost."""
        self.random, self.counts, self.answered = random.Random(self.seed), Counter(), 0
        self.deadline = time.monotonic() + self.most_seconds
        self.node, self.pacs = Node(self.folder), Orthanc(self.folder)
        self.acknowledged, self.resident_mb, self.is_over = set(), [], threading.Event()
        self.images = self._write_images()
        with ExitStack() as stack:
            disk_mb = 200 + 30 * self.studies
            stack.enter_context(loopback.small_disk(self.node.data_dir, disk_mb))
            threads = stack.enter_context(ThreadPoolExecutor(SENDERS))
            stack.callback(self._stop)
            self._start()
            sending = [threads.submit(self._send, *each) for each in enumerate(self._shares())]
            for share, mishap in self._mishaps():
                self._wait(lambda share=share: self._progress() >= share)
                mishap()
                self.counts[mishap.__name__.strip("_").replace("_", " ")] += 1
            self._wait(lambda: all(each.done() for each in sending))
            assert not any(each.result() for each in sending)
            self.node.wait_until_idle(self.studies, self.deadline - time.monotonic())
            self._audit()
        return self.counts, self.resident_mb

    def _write_images(self):
        """By file: its study, its UID and the digest of its pixels, which are all its own."""
        patterns = [
            with_pixels(each, each.pixel_array[::2, ::2], ImagerPixelSpacing=[0.4, 0.4])
            for each in study()
        ]
        (folder := self.folder / "images").mkdir()
        images = {}
        for number in range(1, self.studies + 1):
            for view, pattern in enumerate(patterns):
                name = f"2.25.{number}"
                image = changed(
                    pattern,
                    PatientID=f"SOAK{number}",
                    StudyInstanceUID=name,
                    SeriesInstanceUID=f"{name}.{view}",
                    SOPInstanceUID=f"{name}.{view}.1",
                    PixelData=pattern.PixelData[:-4] + bytes([number % 256, 0, number // 256, 0]),
                )
                (path := folder / f"{image.SOPInstanceUID}.dcm").write_bytes(as_bytes(image))
                images[path] = name, image.SOPInstanceUID, _digest(image)
        return images

    def _shares(self):
        """A tenth of the images come twice. Neighbouring studies mix, and spread over senders."""
        paths = list(self.images)
        order = [(n + self.random.uniform(0, 32), path) for n, path in enumerate(paths)]
        twice = self.random.sample(range(len(paths)), len(paths) // 10)
        order += [(n + self.random.uniform(0, 200), paths[n]) for n in twice]
        self.counts["images sent twice"] = len(twice)
        return [[path for _, path in sorted(order)][n::SENDERS] for n in range(SENDERS)]

    def _mishaps(self):
        killers = [self._kill_node, self._kill_worker]
        planned = [killers[n % 2] for n in range(self.kills)] + [self._pacs_outage, self._full_disk]
        most = {self._kill_node: ROUGH_SHARE, self._full_disk: ROUGH_SHARE}
        timed = [(self.random.uniform(0.02, most.get(each, 0.95)), each) for each in planned]
        return sorted(timed, key=lambda each: each[0])

    def _start(self):
        self.node.configure(
            destination(self.pacs.port, results=["cad-sr"], commitment=True, **_QUICK_RETRIES),
            table("[[routes]]", name="through", forward="pacs"),
            table("[limits]", reserve_megabytes=20),
            quiet_seconds=20,
        ).start()
        self.pacs.start(self.node.port)

    def _stop(self):
        self.is_over.set()
        for peer in (self.node, self.pacs):
            if peer.process:
                peer.process.kill()
                peer.process.wait()

    def _send(self, number, paths):
        """Repeat what got no Success, as a modality does, and keep only a little ahead."""
        chance = random.Random(f"{self.seed} {number}")
        while paths and not self.is_over.is_set():
            if len(self.acknowledged) > 4 * (self.answered + 24):
                self.is_over.wait(0.5)
                continue
            batch = paths[: chance.randint(1, 5)]
            syntax = chance.choice(["-xe", "-xi"])
            stored = (self._send_and_abort if chance.random() < 0.15 else self._send_all)(
                batch, syntax
            )
            self.acknowledged.update(batch[:stored])
            paths = paths[stored:]
            if stored < len(batch):
                self.is_over.wait(0.5)
        return paths

    def _send_all(self, batch, syntax):
        stored, output = finish(storescu(self.node.port, batch, syntax))
        self.counts["answers of Out of Resources"] += "OutOfResources" in output
        return stored

    def _send_and_abort(self, batch, syntax):
        size_bytes = sum(path.stat().st_size for path in batch)
        with closing(StallingLine(self.node.port, size_bytes * 3 // 5)) as line:
            sender = storescu(line.port, batch, syntax)
            self.counts["aborted associations"] += line.has_stalled.wait(3)
        return finish(sender)[0]

    def _progress(self):
        self.answered = self.node.ask("SELECT count(*) FROM studies WHERE revisions")[0]
        return self.answered / self.studies

    def _wait(self, condition):
        while not condition():
            assert time.monotonic() < self.deadline, f"out of time with {self.answered} answered"
            assert self.node.process.poll() is None, self.node.log
            if self._progress() > ROUGH_SHARE and self.counts["kill node"] == (self.kills + 1) // 2:
                status = Path(f"/proc/{self.node.process.pid}/status").read_text()
                self.resident_mb.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000)
            time.sleep(0.25)

    def _kill_node(self):
        self.node.stop(signal.SIGKILL)
        self.node.start()

    def _kill_worker(self):
        with suppress(ProcessLookupError):
            kill(self.random.choice(wait_for(lambda: self.node.worker_pids)))
        time.sleep(1)

    def _pacs_outage(self):
        self.pacs.process.kill()
        self.pacs.process.wait()
        time.sleep(self.trouble_seconds)
        self.pacs.start(self.node.port)

    def _full_disk(self):
        filler = loopback.fill(self.node.data_dir)
        self._send_all([next(iter(self.images))], "-xe")
        time.sleep(self.trouble_seconds)
        filler.unlink()

    def _audit(self):
        assert self.acknowledged == set(self.images)
        archived, reports = {}, set()
        for each in self.pacs.objects():
            if each.SOPClassUID == uid.MammographyCADSRStorage:
                reports.add((each.StudyInstanceUID, each.SOPInstanceUID))
            else:
                archived[each.SOPInstanceUID] = _digest(each)
        assert archived == {sop_uid: digest for _, sop_uid, digest in self.images.values()}

        documents = self.node.documents(
            "JOIN studies s ON s.id = study_id AND revision = revisions"
        )
        assert Counter((x.study_uid, image) for x in documents for image in x.result.images) == (
            Counter(each[:2] for each in self.images.values())
        )
        assert all(each.result.is_complete for each in documents)
        assert {(x.study_uid, x.objects[0].reference.sop_uid) for x in documents} <= reports
        # Nothing but these revisions has reached the PACS, and no image has made two.
        assert {sop_uid for _, sop_uid in reports} <= set(
            self.node.ask("SELECT sop_uid FROM deliveries")
        )
        assert self.node.ask("SELECT count(DISTINCT key) = count(*) FROM runs") == [1]
        assert self.node.ask("SELECT DISTINCT state FROM studies") == ["closed"]
        assert self.node.ask("PRAGMA integrity_check") == ["ok"]
        self.counts["revisions for late images"] = sum(each.revision - 1 for each in documents)
        wait_for(lambda: not self._stray_files(), 30)

    def _stray_files(self):
        folder = self.node.data_dir
        on_disk = {
            *folder.glob("images/*/*.dcm"),
            *folder.glob("forward/*"),
            *folder.glob("incoming/*"),
        }
        known = self.node.ask("SELECT file FROM instances WHERE is_stored")
        return on_disk ^ {folder / each for each in known}


def _digest(image):
    return hashlib.sha256(image.PixelData).hexdigest()
