"""The images and masks that a labelled folder's tables name."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset

from node.datasets.tables import Row
from node.errors import InputError
from node.imaging.decoding import Stored, parsed, stored_values
from processing.images import Mask, UnusableImageError


def read_picture(path: Path) -> Stored:
    """Return the levels of a PNG, a PGM or the like; colours become grey."""
    try:
        with Image.open(path) as image:
            return np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a whole, readable picture") from error


def read_mask(path: Path) -> Mask:
    """Read a binary picture."""
    return read_picture(path) > 0


def read_dicom(path: Path) -> tuple[Dataset, Stored]:
    """Return a DICOM file and its pixels."""
    try:
        dataset = parsed(path.read_bytes())
        return dataset, stored_values(dataset)
    except UnusableImageError as error:
        raise InputError(f"{path}: {error}") from error


@dataclass(frozen=True)
class Files:
    """Finds what the tables name in a folder."""

    folder: Path

    def find(self, row: Row, column: str) -> Path:
        """Tables written on Windows have backslashes, and any letter case."""
        path = self.folder / row.required(column).replace("\\", "/")
        is_file = os.path.isfile(path)  # `Path.is_file` raises for a name that is too long
        matches = [path] if is_file else self._by_folded_name.get(str(path).casefold(), [])
        if len(matches) != 1:
            raise row.error(f"there is no file {row.text(column)}")
        return matches[0]

    def group(self, rows: Sequence[Row]) -> dict[Path, list[Row]]:
        """Sort rows by the file that they are about."""
        grouped = defaultdict(list)
        for row in rows:
            grouped[self.find(row, "file")].append(row)
        return dict(grouped)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for path in (*self.folder.glob("*"), *self.folder.glob("*/**/*")):
            paths[str(path).casefold()].append(path)
        return dict(paths)
