"""mini-MIAS (Suckling et al. 1994)."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from node.datasets.files import read_picture
from node.datasets.films import Labels, as_mammogram
from node.datasets.importing import Abnormality, Film, Films
from node.errors import InputError
from processing.assessment.truth import Box

SPACING_MM, SIDE_PX = 0.2, 1024
_DENSITIES = {"F": "fatty", "G": "glandular", "D": "dense"}
_KINDS = {
    "CIRC": "mass",
    "SPIC": "mass",
    "MISC": "mass",
    "CALC": "cluster",
    "ARCH": "distortion",
    "ASYM": "asymmetry",
}
_LINE = re.compile(
    rf"(?P<name>mdb\d{{3}})\s+(?P<tissue>[FGD])\s+(NORM|(?P<class>{'|'.join(_KINDS)})\s+(?P<severity>[BM]))"
    r"(\s+(?P<x>\d+)\s+(?P<y>\d+)\s+(?P<radius>\d+)|\s+\*NOTE \d\*)?"
)


def mias_films(download: Path) -> Films:
    """Read `Info.txt`, wherever in the download it is."""
    files = {path.name.lower(): path for path in sorted(download.rglob("*"))}
    if "info.txt" not in files:
        raise InputError(f"{download} has no Info.txt")
    entries = defaultdict(list)
    for number, line in enumerate(files["info.txt"].read_text("latin-1").splitlines(), 1):
        if line.lstrip().startswith("mdb"):
            if not (entry := _LINE.fullmatch(line.strip())):
                raise InputError(
                    f"{files['info.txt']}, line {number}: cannot read {line.strip()!r}"
                )
            entries[entry["name"]].append(entry)
    return {
        name: partial(_film, files.get(f"{name}.pgm"), lines) for name, lines in entries.items()
    }


def _film(path: Path | None, entries: list[re.Match[str]]) -> Film | None:
    if path is None:
        return None
    pixels = read_picture(path)
    if pixels.shape != (SIDE_PX, SIDE_PX) or pixels.dtype != np.uint8:
        raise InputError(f"{path} is not 8-bit and {SIDE_PX} x {SIDE_PX}, as mini-MIAS is")
    number = int(entries[0]["name"][3:])
    # The film markers say that odd numbers are left breasts; Info.txt says the opposite.
    is_left = number % 2 == 1
    patient = f"pair{(number + 1) // 2:03d}"
    labels = Labels(
        "MIAS", patient, "L" if is_left else "R", "MLO", SPACING_MM, is_chest_wall_left=not is_left
    )
    abnormalities = [_abnormality(entry) for entry in entries if entry["class"]]
    return Film(
        as_mammogram(pixels.astype(np.uint8), 8, labels),
        abnormalities,
        "test",
        _DENSITIES[entries[0]["tissue"]],
    )


def _abnormality(entry: re.Match[str]) -> Abnormality:
    box = None
    if entry["radius"]:
        x, radius = int(entry["x"]), int(entry["radius"])
        y = SIDE_PX - 1 - int(entry["y"])  # Info.txt counts from the bottom row
        box = Box(x - radius, y - radius, x + radius, y + radius)
    return Abnormality(_KINDS[entry["class"]], entry["severity"] == "M", entry["class"], box)
