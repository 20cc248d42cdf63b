"""Times the node's daily work with 100 and with 100,000 studies in the ledger.

python -m tests.benchmarks.ledger_scale
"""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from node.cli.printing import print_table
from node.logs import quieten_dicom_libraries, start_logging
from tests.support.bench import Bench
from tests.support.history import EVERY_MINUTE, daily_work, lengthen
from tests.support.images import saved, study, thumbnail
from tests.support.peers import Node, destination, free_port, http

SIZES, REPEATS = (100, 100_000), 30


def median_ms(work, repeats=REPEATS):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(seconds):.1f}"


def timings(folder, studies):
    bench, node = Bench(folder / "data"), Node(folder)
    images = [thumbnail() for _ in range(2 * REPEATS)]
    with closing(bench.ledger):
        bench.configure(schedules=[EVERY_MINUTE])
        bench.answer(*study())
        bench.deliver()
        bench.keep_house()
        lengthen(bench.ledger, studies)
        # Receiving comes last, since it leaves work for the plan.
        for name, work in reversed(daily_work(bench, images.pop).items()):
            yield name, median_ms(work)
        yield "a round of housekeeping", median_ms(bench.keep_house, 5)
        bench.wait(1000)
        bench.deliver()
    paths = saved(images, folder / "images")
    node.configure(destination(free_port())).start()
    try:
        time.sleep(5)  # its workers are loading
        yield "storescu, one small image", median_ms(lambda: node.send([paths.pop()]))
        yield "GET /metrics", median_ms(lambda: http(node.http_port, "/metrics"))
    finally:
        node.stop()


def main():
    quieten_dicom_libraries()
    start_logging("critical")
    columns = []
    for studies in SIZES:
        with tempfile.TemporaryDirectory() as name:
            columns.append(dict(timings(Path(name), studies)))
    rows = [[name, *(each[name] for each in columns)] for name in columns[0]]
    print_table([["Median milliseconds", *(f"{each:,}" for each in SIZES)], *rows])


if __name__ == "__main__":
    main()
