"""The node, from DCMTK's last image to the last result in Orthanc."""

import os
import time
from contextlib import contextmanager

import numpy as np

from node.cli.printing import print_table
from tests.benchmarks.speed import peer
from tests.benchmarks.speed.studies import in_jpeg_2000, renewed
from tests.benchmarks.speed.timing import core_seconds, peak_megabytes, summary
from tests.support.peers import Node, Orthanc, destination

DEFAULT_RESULTS, OBJECTS_PER_STUDY = ["cad-sr", "measurements", "captures"], 7
CORES = len(os.sched_getaffinity(0))
LOAD_ROUNDS = 2
DELIVERED = "to pacs: delivered"


@contextmanager
def node_and_pacs(folder, trials, warm_up):
    """A node that has answered one study, as one in service has."""
    folder.mkdir()
    node, pacs = Node(folder), Orthanc(folder)
    to_pacs = destination(pacs.port, results=DEFAULT_RESULTS)
    try:
        pacs.start()
        node.configure(to_pacs, workers=CORES, trials=trials, settle_seconds=0).start()
        answered(node, pacs, [renewed(warm_up, folder)])
        yield node, pacs
    finally:
        for each in filter(None, (node.process, pacs.process)):
            each.terminate()
            each.wait()


def answered(node, pacs, studies, objects=OBJECTS_PER_STUDY):
    """Return the seconds from the first and from the last image to the last result."""
    stored, delivered = pacs.count("instances"), node.log.count(DELIVERED)
    expected, start = objects * len(studies), time.perf_counter()
    node.send([path for each in studies for path in each.paths], "--propose-j2k-lossless", "-R")
    sent = time.perf_counter()
    while node.log.count(DELIVERED) < delivered + expected:  # asking Orthanc would take its time
        assert time.perf_counter() < sent + 900, node.log
        time.sleep(0.05)
    end = time.perf_counter()
    assert pacs.count("instances") == stored + expected
    return end - start, end - sent


def time_studies(studies, folder):
    """Each study goes every way in turn, and so does the peer: a shared machine's speed drifts."""
    with (
        peer.stopwatch() as peer_seconds,
        node_and_pacs(folder / "64", 64, studies[-1]) as (node, pacs),
        node_and_pacs(folder / "0", 0, studies[-1]) as without_trials,
    ):
        rows, shares, pids = [], [], node.worker_pids
        for study in studies:
            theirs, before = peer_seconds(), core_seconds(pids)
            whole, full = answered(node, pacs, [study])
            shares.append((core_seconds(pids) - before) / whole / CORES)
            _, quick = answered(*without_trials, [study])
            _, decoded = answered(*without_trials, [renewed(study, folder, in_jpeg_2000)])
            rows.append([theirs, full, quick, decoded, full / theirs, quick / theirs])
        marks = [_marks(each) for each in node.documents()[1:]]
        peaks = peak_megabytes(node.process.pid), max(map(peak_megabytes, pids))
    _print_studies(studies, marks, rows)
    print(f"Share of {CORES} cores that the workers use, with trials: {summary(shares, 2)}")
    print("Peak memory: the node {:.0f} MB, a worker {:.0f} MB".format(*peaks))


def time_load(studies, folder):
    load = [renewed(each, folder) for each in studies * LOAD_ROUNDS]
    with node_and_pacs(folder / "load", 64, studies[-1]) as (node, pacs):
        whole, after_last = answered(node, pacs, load)
        peaks = peak_megabytes(node.process.pid), max(map(peak_megabytes, node.worker_pids))
    print(f"{len(load)} studies in one association: {3600 * len(load) / whole:.0f} an hour")
    print(f"The sender was done after {whole - after_last:.1f} s of {whole:.0f}")
    print("Peak memory: the node {:.0f} MB, a worker {:.0f} MB".format(*peaks))


def _marks(document):
    findings = [each for image in document.result.images.values() for each in image.marks]
    required = sum(each.is_required for each in findings)
    return f"{required} + {len(findings) - required}"


def _print_studies(studies, marks, rows):
    titles = "Peer", "64 trials", "0 trials", "0, JPEG 2000", "64 / peer", "0 / peer"
    lines = [
        [study.name, count, *(f"{each:.2f}" for each in row)]
        for study, count, row in zip(studies, marks, rows, strict=True)
    ]
    medians = ["median", "", *(f"{each:.2f}" for each in np.median(rows, axis=0))]
    print_table([["Seconds", "Required + optional", *titles], *lines, medians])
