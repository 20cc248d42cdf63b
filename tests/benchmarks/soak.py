"""The long soak run: 200 studies, 8 senders, 30 kills, a PACS outage and a full disk.

python -m tests.benchmarks.soak [SEED]
"""

import tests.support.loopback  # noqa: F401, I001 (first, while there is one thread)

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.soak import Soak

MOST_GROWTH_MB = 15


def main():
    seed, start = int(sys.argv[1]) if sys.argv[1:] else 0, time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        soak = Soak(Path(name), 200, kills=30, seed=seed, most_seconds=1800, trouble_seconds=20)
        counts, resident_mb = soak.run()
    print(f"Seed {seed}: no image lost, one current result each, {time.monotonic() - start:.0f} s")
    for what, count in counts.items():
        print(f"{count:5} {what}")
    size = len(resident_mb) // 4
    quarters = [statistics.median(resident_mb[n * size :][:size]) for n in range(4)]
    print(
        "The node's memory after its last kill, by quarter:", *(f"{x:.0f}" for x in quarters), "MB"
    )
    assert quarters[-1] - quarters[1] < MOST_GROWTH_MB


if __name__ == "__main__":
    main()
