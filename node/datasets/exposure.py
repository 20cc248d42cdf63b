"""Whether a shipped model has seen an image, or another image of its patient."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from node.datasets.files import read_dicom
from node.datasets.folder import LabelledImage
from node.imaging.attributes import device_name
from node.imaging.decoding import pixel_digest
from processing import models

SUFFIX = ".seen.json"
# 40 bits: a chance match is rarer than one in 100 million images.
DIGITS = 10


def fingerprints(pixels: str, device: str, patient: str) -> set[str]:
    """Return an image's two fingerprints. The patient's holds for other copies of a collection."""
    return {pixels[:DIGITS], hashlib.sha256(f"{device}\n{patient}".encode()).hexdigest()[:DIGITS]}


def write_seen(path: Path, images_by_use: Mapping[str, Iterable[LabelledImage]]) -> None:
    """Record what a model was made with."""
    record = {
        use: " ".join(sorted({each for image in images for each in _read_fingerprints(image)}))
        for use, images in images_by_use.items()
    }
    path.write_text(json.dumps(record, indent=2) + "\n")


def uses(marks: set[str]) -> list[str]:
    """Return what the shipped models used an image with these fingerprints for."""
    return [use for use, seen in _seen().items() if marks & seen]


def _read_fingerprints(image: LabelledImage) -> set[str]:
    dataset, stored = read_dicom(image.path)
    return fingerprints(pixel_digest(stored), device_name(dataset), image.truth.patient)


@cache
def _seen() -> dict[str, frozenset[str]]:
    return {
        f"{use} the model for {path.name.removesuffix(SUFFIX)}": frozenset(listed.split())
        for path in sorted(models.FOLDER.glob(f"*{SUFFIX}"))
        for use, listed in json.loads(path.read_text()).items()
    }
