"""A labelled folder: DICOM images with `images.csv` and `lesions.csv`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from node.datasets.files import Files, read_mask
from node.datasets.tables import Row, read_table
from node.datasets.truth_rows import CORNERS, read_truth, reader_of, readers_of
from node.errors import InputError
from processing.assessment.folds import is_validation
from processing.assessment.truth import Truth
from processing.assessment.voting import voted_mask
from processing.images import Mask

ANATOMY = ("breast", "dense", "pectoral")
VALIDATION, FITTING = "validation", "fitting"
"""The fixed fifth of `train`'s patients that no model is fitted to, and the rest of `train`."""

MARKS_IN_VIEW = "marks_in_view"
_IMAGE_COLUMNS = (
    *("study", "laterality", "split", "density", "findings", "birads", "malignant", "reader"),
    MARKS_IN_VIEW,
)
_LESION_COLUMNS = ("malignant", "mask", "description", "reader")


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
    had_marks_in_view: bool = False
    """Whether a reader labelled it while seeing the CAD's marks."""


def read_folder(folder: Path, split: str | None = None) -> list[LabelledImage]:
    """Read the tables. The split `validation` is the fixed fifth of `train`'s patients."""
    files = Files(folder)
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
    panel = readers_of(lesion_table)
    images = [
        _image(files, path, rows, lesion_rows.get(path, []), panel)
        for path, rows in image_rows.items()
    ]
    chosen = [
        image
        for image in images
        if split is None or is_in_split(image.split, image.truth.patient, split)
    ]
    if not chosen:
        raise InputError(
            f"{folder / 'images.csv'} lists no image" + (f" in split {split!r}" if split else "")
        )
    return chosen


def is_in_split(listed: str, patient: str, split: str) -> bool:
    """Whether what a table lists under one split belongs to another, or to a part of `train`."""
    part = VALIDATION if is_validation(patient) else FITTING
    return split.casefold() in ((listed, part) if listed == "train" else (listed,))


def true_anatomy(image: LabelledImage) -> dict[str, Mask]:
    """Return the masks that an image has, each merged from its readers' by vote."""
    return {part: voted_mask(list(masks.values())) for part, masks in anatomy_by_reader(image)}


def anatomy_by_reader(image: LabelledImage) -> Iterator[tuple[str, dict[str, Mask]]]:
    """Yield each part that an image has masks of, with every reader's."""
    for part, paths in image.anatomy.items():
        masks = {reader: read_mask(path) for reader, path in paths.items()}
        if len({mask.shape for mask in masks.values()}) > 1:
            raise InputError(f"the {part} masks of {image.name} differ in size")
        if masks:
            yield part, masks


def _image(
    files: Files, path: Path, rows: list[Row], lesion_rows: list[Row], panel: frozenset[str]
) -> LabelledImage:
    truth, first = read_truth(files, rows, lesion_rows, panel), rows[0]
    anatomy = {
        part: {reader_of(r): files.find(r, f"{part}_mask") for r in rows if r.text(f"{part}_mask")}
        for part in ANATOMY
    }
    is_prompted = any(row.flag(MARKS_IN_VIEW) for row in rows)
    name, split = first.text("file"), first.text("split").casefold()
    return LabelledImage(path, name, split, truth, anatomy, is_prompted)
