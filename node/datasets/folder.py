"""A labelled folder: DICOM images with `images.csv` and `lesions.csv`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from node.datasets.tables import Row, read_table
from node.errors import InputError
from processing.assessment.truth import KINDS, Box, Lesion, Polygon, Truth, trace
from processing.assessment.voting import voted_kinds, voted_label, voted_lesions
from processing.images import Mask
from processing.training.splits import is_validation

ANATOMY = ("breast", "dense", "pectoral")
CORNERS = ("x0", "y0", "x1", "y1")
VALIDATION = "validation"
LARGEST_SIDE_PX = 20_000

_IMAGE_COLUMNS = ("study", "laterality", "split", "density", "findings", "malignant", "reader")
_LESION_COLUMNS = ("malignant", "mask", "reader")
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_DENSITIES = {word: word for word in ("a", "b", "c", "d", "fatty", "glandular", "dense")}
_DENSITIES |= dict(zip("1234", "abcd", strict=True))
_KINDS = {kind: kind for kind in KINDS}


@dataclass(frozen=True)
class LabelledImage:
    """An image file and its truth."""

    path: Path
    name: str
    """As `images.csv` gives it."""
    split: str
    truth: Truth
    anatomy: Mapping[str, Mapping[str, Path]]
    """Mask files by part of the anatomy, then by reader."""


def read_folder(folder: Path, split: str | None = None) -> list[LabelledImage]:
    """Read the tables. The split `validation` is the fixed fifth of `train`'s patients."""
    files = _Files(folder)
    tables = {path.name.casefold(): path for path in sorted(folder.glob("*"))}
    image_table = read_table(
        tables.get("images.csv", folder / "images.csv"), ("file", "patient"), _IMAGE_COLUMNS
    )
    image_rows, lesion_table = files.group(image_table), []
    if "lesions.csv" in tables:
        lesion_table = read_table(
            tables["lesions.csv"], ("file", "kind", *CORNERS), _LESION_COLUMNS
        )
    lesion_rows = files.group(lesion_table)
    for path, rows in lesion_rows.items():
        if path not in image_rows:
            raise rows[0].error(f"{rows[0].text('file')} is not listed in images.csv")
    panel = _readers(lesion_table)
    images = [
        _image(files, path, rows, lesion_rows.get(path, []), panel)
        for path, rows in image_rows.items()
    ]
    chosen = [image for image in images if split is None or _is_in(image, split.casefold())]
    if not chosen:
        raise InputError(
            f"{folder / 'images.csv'} lists no image" + (f" in split {split!r}" if split else "")
        )
    return chosen


def read_fitting_part(folder: Path) -> list[LabelledImage]:
    """Read the images that a model may be fitted to: `train`, less its validation fifth."""
    return [image for image in read_folder(folder, "train") if not _is_in(image, VALIDATION)]


def read_mask(path: Path) -> Mask:
    """Read a binary PNG."""
    try:
        with Image.open(path) as image:
            return np.asarray(image if len(image.getbands()) == 1 else image.convert("L")) > 0
    except OSError as error:
        raise InputError(f"{path} is not a readable picture") from error


@dataclass(frozen=True)
class _Files:
    folder: Path

    def find(self, row: Row, column: str) -> Path:
        """Tables written on Windows have backslashes, and any letter case."""
        path = self.folder / row.required(column).replace("\\", "/")
        matches = [path] if path.is_file() else self._by_folded_name.get(str(path).casefold(), [])
        if len(matches) != 1:
            raise row.error(f"there is no file {row.text(column)}")
        return matches[0]

    def group(self, rows: Sequence[Row]) -> dict[Path, list[Row]]:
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


def _is_in(image: LabelledImage, split: str) -> bool:
    is_held_out = image.split == "train" and is_validation(image.truth.patient)
    return image.split == split or (split == VALIDATION and is_held_out)


def _reader(row: Row) -> str:
    return row.text("reader").casefold()


def _readers(rows: Sequence[Row]) -> frozenset[str]:
    return frozenset(_reader(row) for row in rows) - {""}


def _image(
    files: _Files, path: Path, rows: list[Row], lesion_rows: list[Row], panel: frozenset[str]
) -> LabelledImage:
    _check_repeats(rows)
    # Without a row for each reader, everyone named in lesions.csv is taken to have read it.
    readers = (_readers(rows) or panel) | _readers(lesion_rows)
    is_boxed = {row.line: any(row.text(corner) for corner in CORNERS) for row in lesion_rows}
    marked = _marked(files, [row for row in lesion_rows if is_boxed[row.line]])
    lesions = voted_lesions(marked, len(readers))
    unlocated = _unlocated([row for row in lesion_rows if not is_boxed[row.line]], readers)
    first = rows[0]
    truth = Truth(
        patient=first.identifier("patient") or first.required("patient"),
        study=first.identifier("study"),
        laterality=first.choice("laterality", _SIDES) or "",
        density=voted_label(row.choice("density", _DENSITIES) for row in rows) or "",
        kinds=_kinds(rows, lesion_rows, unlocated | {lesion.kind for lesion in lesions}),
        is_malignant=_is_malignant(rows, lesions),
        unlocated=unlocated,
        outvoted_marks=sum(len(m.readers) for m in marked) - sum(len(x.readers) for x in lesions),
        lesions=lesions,
        readers=readers,
    )
    anatomy = {
        part: {_reader(r): files.find(r, f"{part}_mask") for r in rows if r.text(f"{part}_mask")}
        for part in ANATOMY
    }
    return LabelledImage(path, first.text("file"), first.text("split").casefold(), truth, anatomy)


def _check_repeats(rows: list[Row]) -> None:
    first = rows[0]
    for index, row in enumerate(rows[1:], 1):
        if _reader(row) in map(_reader, rows[:index]):
            raise row.error(
                f"{row.text('file')} is listed twice; a second reader needs a reader column"
            )
        if row.text("patient") != first.text("patient"):
            raise row.error(f"{row.text('file')} has another patient in row {first.line}")


def _kinds(
    rows: list[Row], lesion_rows: list[Row], listed: frozenset[str]
) -> frozenset[str] | None:
    """Only `findings` can say that there is nothing else."""
    opinions = [_named_kinds(row) for row in rows if row.text("findings")]
    if lesion_rows and opinions and not any(opinions) and not _readers(lesion_rows):
        raise lesion_rows[0].error(f"images.csv says that {rows[0].text('file')} shows nothing")
    return voted_kinds(opinions) | listed if opinions else None


def _unlocated(boxless: list[Row], readers: frozenset[str]) -> frozenset[str]:
    by_reader = {
        name: frozenset(_kind(r) for r in boxless if _reader(r) == name) for name in (*readers, "")
    }
    proven = by_reader.pop("")
    return proven | voted_kinds(list(by_reader.values()))


def _is_malignant(rows: list[Row], lesions: tuple[Lesion, ...]) -> bool | None:
    is_malignant = voted_label(row.flag("malignant") for row in rows)
    if cancer := next((lesion for lesion in lesions if lesion.is_malignant), None):
        if is_malignant is False and not cancer.readers:
            raise InputError(
                f"{cancer.origin}: it is malignant, but its image in row {rows[0].line} is not"
            )
        return is_malignant is not False
    return is_malignant


def _marked(files: _Files, boxed: list[Row]) -> list[Lesion]:
    marked: dict[tuple[object, ...], Lesion] = {}
    for row in boxed:
        lesion = _lesion(files, row)
        is_new = marked.setdefault((lesion.kind, lesion.box, lesion.readers), lesion) is lesion
        # Single calcifications are often given as points, and may coincide.
        if lesion.kind != "calcification":
            if not is_new:
                raise row.error("it repeats an earlier row")
            if min(lesion.box.size) < 1:
                raise row.error("the box is smaller than a pixel; give its corners in pixels")
    return list(marked.values())


def _named_kinds(row: Row) -> frozenset[str]:
    words = frozenset(re.findall(r"[^\s|,;]+", row.text("findings").casefold()))
    if words == {"none"}:
        return frozenset()
    if not words <= set(KINDS):
        allowed = f"none, or any of {', '.join(KINDS)} joined by |"
        raise row.error(f"findings is {row.text('findings')!r}; use {allowed}")
    return words


def _kind(row: Row) -> str:
    return row.required_choice("kind", _KINDS)


def _lesion(files: _Files, row: Row) -> Lesion:
    box = _box(row, "")
    has_core = any(row.text(f"core_{corner}") for corner in CORNERS)
    return Lesion(
        kind=_kind(row),
        box=box,
        is_malignant=row.flag("malignant"),
        traced=_traced(files, row, box) if row.text("mask") else (),
        core=_box(row, "core_") if has_core else None,
        readers=_readers([row]),
        origin=row.place,
    )


def _traced(files: _Files, row: Row, box: Box) -> tuple[Polygon, ...]:
    mask = read_mask(files.find(row, "mask"))
    x0, y0, x1, y1 = (max(int(corner), 0) for corner in astuple(box))
    if not mask[y0 : y1 + 1, x0 : x1 + 1].any():
        raise row.error(f"{row.text('mask')} is empty inside the box; it needs the image's size")
    return trace(mask)


def _box(row: Row, prefix: str) -> Box:
    box = Box(*(row.number(prefix + corner) for corner in CORNERS))
    if max(map(abs, astuple(box))) > LARGEST_SIDE_PX:
        raise row.error("the box is larger than any image; is a decimal mark missing?")
    if min(box.size) < 0:
        raise row.error(
            f"{prefix}x1 and {prefix}y1 must not be less than {prefix}x0 and {prefix}y0"
        )
    return box
