"""A folder of crops: pictures of single findings, listed in `crops.csv`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from node.datasets.files import Files
from node.datasets.folder import is_in_split
from node.datasets.tables import read_table
from node.errors import InputError
from processing.images import Pixels

TABLE = "crops.csv"
NOT_RECALLED = "benign_without_callback"
_OPTIONAL_COLUMNS = ("split", "pathology", "distribution")
_GROUPED = re.compile("clustered|linear|segmental", re.IGNORECASE)


@dataclass(frozen=True)
class Crop:
    """A picture and its truth."""

    path: Path
    patient: str
    split: str
    is_malignant: bool
    was_recalled: bool
    """False if a reader found it so plainly benign that nothing more was done."""
    is_grouped: bool
    """Whether the reader described its calcifications as a cluster, a line or a segment."""

    @property
    def is_cluster(self) -> float:
        """Whether it should get a mark; NaN for a group that a reader dismissed."""
        return 1 if self.was_recalled else np.nan if self.is_grouped else 0

    def pixels(self) -> Pixels:
        """Return grey levels from 0 to 1."""
        try:
            with Image.open(self.path) as image:
                is_deep = image.mode.startswith("I")
                levels = np.asarray(image if is_deep else image.convert("L"), np.float32)
        except OSError as error:
            raise InputError(f"{self.path} is not a readable picture") from error
        # A 16-bit file does not say how many of its bits are used.
        return levels / np.float32(levels.max(initial=255))


def read_crops(folder: Path, split: str | None = None) -> list[Crop]:
    """Read the table. The split `validation` is the fixed fifth of `train`'s patients."""
    files = Files(folder)
    rows = read_table(folder / TABLE, ("file", "patient", "malignant"), _OPTIONAL_COLUMNS)
    crops = []
    for row in rows:
        for column in ("patient", "malignant"):
            row.required(column)
        crops.append(
            Crop(
                path=files.find(row, "file"),
                patient=row.identifier("patient"),
                split=row.text("split").casefold(),
                is_malignant=bool(row.flag("malignant")),
                was_recalled=row.text("pathology").casefold().replace(" ", "_") != NOT_RECALLED,
                is_grouped=bool(_GROUPED.search(row.text("distribution"))),
            )
        )
    chosen = [
        each for each in crops if split is None or is_in_split(each.split, each.patient, split)
    ]
    if not chosen:
        raise InputError(
            f"{folder / TABLE} lists no crop" + (f" in split {split!r}" if split else "")
        )
    return chosen


def read_controls(folder: Path, split: str | None, findings_folder: Path) -> list[Crop]:
    """Read crops of something else, less all patients who are known to have calcifications."""
    calcified = {crop.patient for crop in read_crops(findings_folder)}
    return [crop for crop in read_crops(folder, split) if crop.patient not in calcified]
