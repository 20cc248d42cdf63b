"""The console's pages with 100,000 studies in the ledger, and a real one of full size."""

import statistics
import time
from contextlib import closing

from node.cli.printing import print_table
from tests.support.bench import Bench
from tests.support.history import lengthen
from tests.support.images import study
from tests.support.peers import HOST, Node
from tests.support.web import Client, add_users, first_finding

STUDIES, DEVICES, REPEATS = 100_000, 20, 11
LISTS = (
    *("", "sort=suspicion", "page=3000", "sort=suspicion&page=3000", "show=attention"),
    *(
        "show=marked&sort=suspicion",
        "show=uploads",
        "search=phantom&sort=suspicion",
        "search=a99999",
    ),
    *("search=nobody&sort=suspicion", "first=2000-01-01&last=2100-01-01&sort=suspicion"),
)


def prepare(folder):
    bench = Bench(folder)
    with closing(bench.ledger):
        bench.answer(*study())
        bench.deliver()
        bench.keep_house()
        lengthen(bench.ledger, STUDIES)
        add_users(bench.ledger)
        bench.change(
            f"WITH RECURSIVE c(n) AS (SELECT 0 UNION SELECT n + 1 FROM c WHERE n < {DEVICES} * 104)"
            f" INSERT INTO device_weeks SELECT NULL, 'Unit ' || (n % {DEVICES}), model,"
            f" date(monday, -(7 * (n / {DEVICES})) || ' days'), images, marks, densities,"
            " noise_sums, noise_counts FROM c, device_weeks WHERE id = 1"
        )


def timings(client, path):
    for _ in range(REPEATS):
        start = time.perf_counter()
        client.get(path)
        yield 1000 * (time.perf_counter() - start)


def time_console(studies, folder):
    node = Node(folder)
    prepare(node.data_dir)
    node.configure(trials=64).start()
    try:
        node.send(next(each.paths for each in studies if each.name == "many findings"))
        node.wait_until_idle(STUDIES + 1)
        client = Client(f"http://{HOST}:{node.http_port}").as_user("administrator")
        own = f"/studies/{STUDIES + 1}"
        paths = [
            "/",
            *(f"/studies?{each}" for each in LISTS),
            "/devices",
            own,
            f"{own}/standing",
        ]
        times = {path: list(timings(client, path)) for path in paths}
        _, place, finding = first_finding(client, STUDIES + 1)
        image = f"/api{own}/images/{place.rpartition('/')[2]}"
        more = [finding, f"{finding}?coverage=0.95", f"{image}/preview.png"]
        more += [f"/api{finding}/crop.png", f"{image}/pixels"]
        times |= {path: list(timings(client, path)) for path in more}
    finally:
        node.stop()
    rows = [[path, f"{x[0]:.0f}", f"{statistics.median(x):.0f}"] for path, x in times.items()]
    print_table([["Milliseconds", "First", "Median"], *rows])
