"""Times the product through each way in, and the open peer's network in the same run.

    MAMMOCAD_DATA=... python -m tests.benchmarks.speed [--seed N] [PART...]

The seed chooses the studies. The peer needs the `train` extra. All parts take up to 40 minutes.
"""

import tests.support.loopback  # noqa: F401, I001 (first, while there is one thread)

import argparse
import tempfile
from pathlib import Path

from node.logs import quieten_dicom_libraries
from tests.benchmarks.speed import commands, console, growth, node, receiving, stages
from tests.benchmarks.speed.studies import prepare

PARTS = {
    "node": node.time_studies,
    "load": node.time_load,
    "stages": stages.time_stages,
    "commands": commands.time_commands,
    "receiving": receiving.time_receiving,
    "growth": growth.time_growth,
    "console": console.time_console,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    chosen = {name: PARTS[name] for name in arguments.parts or PARTS}
    quieten_dicom_libraries()
    with tempfile.TemporaryDirectory() as name:
        studies = prepare(Path(name, "studies"), arguments.seed)
        for title, part in chosen.items():
            print(f"\n{title.upper()}")
            with tempfile.TemporaryDirectory(dir=name) as scratch:
                part(studies, Path(scratch))


if __name__ == "__main__":
    main()
