"""The commands, each from a cold start."""

from node.datasets.tables import write_table
from tests.benchmarks.speed.timing import seconds, summary
from tests.support.peers import Node, mammocad

REPEATS = 9


def command_seconds(*arguments):
    return seconds(mammocad, *arguments, check=True)


def time_commands(studies, folder):
    for trials in (64, 0):
        options = ["--trials", trials, "--out", folder / "out"]
        times = [command_seconds("analyze", *each.paths, *options) for each in studies]
        print(f"analyze, {trials} trials: {summary(times)} s")
    labelled = studies[0].paths[0].parent.parent
    rows = [
        {"file": path.relative_to(labelled), "patient": each.name, "findings": "none"}
        for each in studies
        for path in each.paths
    ]
    write_table(labelled / "images.csv", rows)
    whole = command_seconds("assess", labelled, "--out", folder / "assessment")
    print(f"assess, with its report: {whole / len(studies):.1f} s a study")
    node = Node(folder).configure().start()
    try:
        node.send(studies[0].paths)
        node.wait_until_idle()
        for arguments in (["--help"], ["status", "--config", node.config]):
            times = [command_seconds(*arguments) for _ in range(REPEATS)]
            print(f"{arguments[0]}: {summary(times, 2)} s")
    finally:
        node.stop()
