"""From an image's rows in the two tables to its truth."""

import re
from collections.abc import Sequence
from dataclasses import astuple

from node.datasets.files import Files, read_mask
from node.datasets.tables import Row
from node.errors import InputError
from processing.assessment.truth import KINDS, Box, Lesion, Polygon, Truth, trace
from processing.assessment.voting import voted_kinds, voted_label, voted_lesions
from processing.records import NUMBERED_CATEGORIES

CORNERS = ("x0", "y0", "x1", "y1")
LARGEST_SIDE_PX = 20_000

_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_DENSITIES = {word: word for word in ("a", "b", "c", "d", "fatty", "glandular", "dense")}
_DENSITIES |= NUMBERED_CATEGORIES
_KINDS = {kind: kind for kind in KINDS}


def reader_of(row: Row) -> str:
    """Return who a row is from; "" for nobody in particular."""
    return row.text("reader").casefold()


def readers_of(rows: Sequence[Row]) -> frozenset[str]:
    """Return everyone that the rows name."""
    return frozenset(reader_of(row) for row in rows) - {""}


def read_truth(
    files: Files, rows: list[Row], lesion_rows: list[Row], panel: frozenset[str]
) -> Truth:
    """Merge one image's rows. `panel` stands for its readers if they have no rows of their own."""
    _check_repeats(rows)
    readers = (readers_of(rows) or panel) | readers_of(lesion_rows)
    is_boxed = {row.line: any(row.text(corner) for corner in CORNERS) for row in lesion_rows}
    marked = _marked(files, [row for row in lesion_rows if is_boxed[row.line]])
    lesions = voted_lesions(marked, len(readers))
    unlocated = _unlocated([row for row in lesion_rows if not is_boxed[row.line]], readers)
    first = rows[0]
    return Truth(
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
        assessment=voted_label(_assessment(row) for row in rows) or "",
    )


def _assessment(row: Row) -> str | None:
    digit = re.search("[0-6]", row.text("birads"))
    return digit[0] if digit else None


def _check_repeats(rows: list[Row]) -> None:
    first = rows[0]
    for index, row in enumerate(rows[1:], 1):
        if reader_of(row) in map(reader_of, rows[:index]):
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
    if lesion_rows and opinions and not any(opinions) and not readers_of(lesion_rows):
        raise lesion_rows[0].error(f"images.csv says that {rows[0].text('file')} shows nothing")
    return voted_kinds(opinions) | listed if opinions else None


def _unlocated(boxless: list[Row], readers: frozenset[str]) -> frozenset[str]:
    by_reader = {
        name: frozenset(_kind(r) for r in boxless if reader_of(r) == name)
        for name in (*readers, "")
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


def _marked(files: Files, boxed: list[Row]) -> list[Lesion]:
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


def _lesion(files: Files, row: Row) -> Lesion:
    box = _box(row, "")
    has_core = any(row.text(f"core_{corner}") for corner in CORNERS)
    return Lesion(
        kind=_kind(row),
        box=box,
        is_malignant=row.flag("malignant"),
        traced=_traced(files, row, box) if row.text("mask") else (),
        core=_box(row, "core_") if has_core else None,
        description=row.text("description"),
        readers=readers_of([row]),
        origin=row.place,
    )


def _traced(files: Files, row: Row, box: Box) -> tuple[Polygon, ...]:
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
