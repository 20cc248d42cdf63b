"""CBIS-DDSM (Lee et al., Sci Data 4:170177, 2017).

Only the first folder of a table's path is to be trusted: downloaders rename what is below it, and
the crop and the mask are sometimes swapped.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from node.datasets.files import read_dicom
from node.datasets.films import Labels, as_mammogram
from node.datasets.importing import Abnormality, Film, Films
from node.datasets.tables import Row, read_table
from node.errors import InputError
from node.imaging.decoding import Stored
from processing.assessment.truth import Box
from processing.images import Mask
from processing.records import NUMBERED_CATEGORIES

_COLUMNS = (
    "patient_id",
    "left_or_right_breast",
    "image_view",
    "pathology",
    "image_file_path",
    "roi_mask_file_path",
)
_SIDES, _VIEWS = {"left": "L", "right": "R"}, {"cc": "CC", "mlo": "MLO"}
_PATHOLOGIES = {"malignant": True, "benign": False, "benign_without_callback": False}
_DESCRIPTIONS = ("mass_shape", "mass_margins", "calc_type", "calc_distribution")
_NOT_GIVEN = ("", "N/A")


@dataclass(frozen=True)
class _Download:
    files: Mapping[str, Sequence[Path]]
    """The DICOM files below each of the collection's case folders."""
    training_patients: frozenset[str]
    spacing_mm: float

    def named(self, row: Row, column: str) -> Sequence[Path]:
        return self.files.get(re.split(r"[/\\]", row.required(column))[0], ())


def cbis_films(download: Path, spacing_mm: float) -> Films:
    """Read the case tables. A film that is in both the mass and the calcification set is one."""
    tables = sorted(download.rglob("*_case_description_*.csv"))
    if not tables:
        raise InputError(f"{download} has no table such as mass_case_description_train_set.csv")
    rows = [row for table in tables for row in read_table(table, _COLUMNS)]
    files = defaultdict(list)
    for path in sorted(download.rglob("*.dcm")):
        for folder in path.relative_to(download).parent.parts:
            files[folder].append(path)
    # Some patients are in one set's training part and the other's test part; they are no test.
    training = frozenset(row.required("patient_id") for row in rows if "train" in row.path.name)
    source = _Download(files, training, spacing_mm)
    by_film = defaultdict(list)
    for row in rows:
        by_film[_name(row)].append(row)
    return {name: partial(_film, source, film_rows) for name, film_rows in by_film.items()}


def _name(row: Row) -> str:
    patient = row.required("patient_id")
    if not re.fullmatch(r"\w+", patient, re.ASCII):
        raise row.error(f"patient_id is {patient!r}, unlike P_00001")
    return "_".join((patient, *_side_and_view(row)))


def _side_and_view(row: Row) -> tuple[str, str]:
    side = row.required_choice("left_or_right_breast", _SIDES)
    return side, row.required_choice("image_view", _VIEWS)


def _film(source: _Download, rows: Sequence[Row]) -> Film | None:
    paths = [path for row in rows for path in source.named(row, "image_file_path")]
    if not paths:
        return None
    pixels, patient = _pixels(paths[0]), rows[0].text("patient_id")
    labels = Labels("CBIS-DDSM", patient, *_side_and_view(rows[0]), source.spacing_mm)
    return Film(
        image=as_mammogram(pixels.astype(np.uint16), 8 * pixels.itemsize, labels),
        abnormalities=[_abnormality(row, _mask(source, row, pixels.shape)) for row in rows],
        split="train" if patient in source.training_patients else "test",
        density=NUMBERED_CATEGORIES.get(rows[0].text("breast_density"), ""),
        birads=max(row.text("assessment") for row in rows),
    )


def _pixels(path: Path) -> Stored:
    return read_dicom(path)[1]


def _mask(source: _Download, row: Row, shape: tuple[int, ...]) -> Mask | None:
    """The mask is the file with two grey levels. Some were saved at another size."""
    for pixels in map(_pixels, source.named(row, "roi_mask_file_path")):
        if pixels.any() and ((pixels == 0) | (pixels == pixels.max())).all():
            mask = (pixels > 0).astype(np.uint8)
            return cv2.resize(mask, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    return None


def _abnormality(row: Row, mask: Mask | None) -> Abnormality:
    kind = "mass"
    if "calc_distribution" in row.cells:
        kind = "calcification" if row.text("calc_distribution") in _NOT_GIVEN else "cluster"
    box = None
    if mask is not None:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = Box(x, y, x + width, y + height)
    description = "; ".join(row.text(c) for c in _DESCRIPTIONS if row.text(c) not in _NOT_GIVEN)
    return Abnormality(kind, row.required_choice("pathology", _PATHOLOGIES), description, box, mask)
