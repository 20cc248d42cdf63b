"""Writing a public collection's films as a labelled folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset

from node import durable
from node.datasets.tables import write_table
from node.datasets.truth_rows import CORNERS
from node.errors import InputError
from node.imaging.attributes import text
from node.imaging.building import encoded
from node.imaging.views import read_view
from node.reports.picture import as_png
from processing.assessment.truth import Box
from processing.images import Mask

_LESION_COLUMNS = ("file", "kind", *CORNERS, "malignant", "mask", "description")


@dataclass(frozen=True)
class Abnormality:
    """One lesion, as a collection describes it."""

    kind: str
    is_malignant: bool
    description: str
    box: Box | None = None
    mask: Mask | None = None


@dataclass(frozen=True)
class Film:
    """One image with its truth."""

    image: Dataset
    abnormalities: Sequence[Abnormality]
    split: str
    density: str
    birads: str = ""


type Films = Mapping[str, Callable[[], Film | None]]
"""Each listed film's loader, by name; it gives None if the download lacks the image."""


def write_folder(films: Films, out: Path, progress: Callable[[str, int, int], None]) -> str:
    """Write the films one at a time, then the tables, and say what was written."""
    if (out / "images.csv").exists() or (out / "lesions.csv").exists():
        raise InputError(f"{out} already holds a labelled folder; choose another --out")
    images, lesions = [], []
    for done, (name, load) in enumerate(films.items(), 1):
        if film := load():
            file = f"images/{name}.dcm"
            durable.write(out / file, encoded(film.image))
            images.append(_image_row(file, film))
            lesions += [
                _lesion_row(file, each, out, f"masks/{name}_{number}.png")
                for number, each in enumerate(film.abnormalities, 1)
            ]
        progress("Importing", done, len(films))
    if not images:
        raise InputError(f"the download has none of the {len(films)} images that its tables list")
    write_table(out / "lesions.csv", lesions, _LESION_COLUMNS)
    write_table(out / "images.csv", images)
    absent = (
        f" {len(films) - len(images)} listed images are not in the download."
        if len(images) < len(films)
        else ""
    )
    return f"Wrote {len(images)} images and {len(lesions)} lesions to {out}.{absent}"


def _image_row(file: str, film: Film) -> dict[str, object]:
    patient = text(film.image, "PatientID")
    return {
        "file": file,
        "patient": patient,
        "study": patient,
        "laterality": text(film.image, "ImageLaterality"),
        "view": read_view(film.image),
        "split": film.split,
        "density": film.density,
        "birads": film.birads,
        "findings": "|".join(dict.fromkeys(each.kind for each in film.abnormalities)) or "none",
        "malignant": int(any(each.is_malignant for each in film.abnormalities)),
    }


def _lesion_row(
    file: str, abnormality: Abnormality, out: Path, mask_file: str
) -> dict[str, object]:
    row: dict[str, object] = {
        "file": file,
        "kind": abnormality.kind,
        "malignant": int(abnormality.is_malignant),
        "description": abnormality.description,
    }
    if abnormality.box:
        row |= {corner: getattr(abnormality.box, corner) for corner in CORNERS}
    if abnormality.mask is not None:
        durable.write(out / mask_file, as_png(abnormality.mask * np.uint8(255)))
        row["mask"] = mask_file
    return row
