"""Times a full-size study through each way in.

    MAMMOCAD_DATA=... python -m tests.benchmarks.study_speed

Real INbreast studies are enlarged to 3328 x 4096 with 12 bits and given fine noise.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from pydicom import dcmread
from pynetdicom import AE, AllStoragePresentationContexts, evt

from node.datasets.folder import read_folder
from node.imaging.decoding import stored_values
from tests.support import needs
from tests.support.images import saved, with_pixels
from tests.support.peers import HOST, Node, destination, mammocad, wait_for

COLUMNS, ROWS = 3328, 4096
STUDIES = 5
DEFAULT_RESULTS, OBJECTS_PER_STUDY = ["cad-sr", "measurements", "captures"], 7


def full_size(path, rng):
    image = dcmread(path)
    grey = cv2.resize(
        stored_values(image).astype("f4") * 16, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC
    )
    grey += (grey > 16) * rng.standard_normal(grey.shape, "f4") * 25
    along_y, along_x = image.ImagerPixelSpacing
    spacing = [round(along_y * image.Rows / ROWS, 5), round(along_x * image.Columns / COLUMNS, 5)]
    pixels = grey.clip(0, 4095).astype("u2")
    return with_pixels(
        image, pixels, ImagerPixelSpacing=spacing, WindowCenter=2048, WindowWidth=4096
    )


def prepare(folder):
    by_study, rng = defaultdict(list), np.random.default_rng(0)
    for image in read_folder(needs.data("inbreast")):
        by_study[image.truth.study].append(image.path)
    whole = [paths for paths in by_study.values() if len(paths) == 4]
    chosen = whole[:: len(whole) // STUDIES][:STUDIES]
    return [
        saved([full_size(p, rng) for p in paths], folder / str(n)) for n, paths in enumerate(chosen)
    ]


def time_analyze(studies, folder, trials):
    for paths in studies:
        start = time.perf_counter()
        mammocad("analyze", *paths, "--out", folder / "out", "--trials", trials, check=True)
        yield {"analyze, cold start": time.perf_counter() - start}


def time_node(studies, folder, trials):
    arrivals, pacs = [], AE("PACS")
    pacs.supported_contexts, pacs.maximum_pdu_size = AllStoragePresentationContexts, 1 << 17
    handlers = [(evt.EVT_C_STORE, lambda _: arrivals.append(time.perf_counter()) or 0)]
    port = pacs.start_server((HOST, 0), block=False, evt_handlers=handlers).server_address[1]
    node = Node(Path(tempfile.mkdtemp(dir=folder)))
    node.configure(destination(port, results=DEFAULT_RESULTS), trials=trials).start()
    try:
        for paths in studies:
            arrivals.clear()
            start = time.perf_counter()
            node.send(paths)
            sent = time.perf_counter()
            wait_for(lambda: len(arrivals) == OBJECTS_PER_STUDY)
            yield {
                "node, receiving 109 MB": sent - start,
                "node, last image to last result": arrivals[-1] - sent,
            }
    finally:
        node.stop()
        pacs.shutdown()


def main():
    with tempfile.TemporaryDirectory() as name:
        studies = prepare(Path(name))
        for trials in (64, 0):
            seconds = defaultdict(list)
            for timer in (time_node, time_analyze):
                for timings in timer(studies, Path(name), trials):
                    for what, value in timings.items():
                        seconds[what].append(value)
            for what, values in seconds.items():
                spread = f"{min(values):.1f} to {max(values):.1f}"
                print(f"{trials:2} trials, {what}: {statistics.median(values):.1f} s ({spread})")


if __name__ == "__main__":
    main()
