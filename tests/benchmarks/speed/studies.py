"""Real studies at the size of a large detector."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from node.datasets.folder import read_folder
from node.imaging.building import new_uid
from node.imaging.decoding import stored_values
from tests.support import needs
from tests.support.exposures import Detector
from tests.support.images import changed, saved, with_pixels

COLUMNS, ROWS = 3328, 4096
DETECTOR = Detector(sigma=0.006)
# Each kind of study is one of so many that are most like it.
CANDIDATES = 6


@dataclass(frozen=True)
class Study:
    name: str
    paths: list[Path]


def full_size(path, rng):
    """An image enlarged, in 12 bits, and with the fine noise that enlarging leaves out."""
    image = dcmread(path)
    stored = stored_values(image).astype("f4") / (2**image.BitsStored - 1)
    grey = cv2.resize(stored, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)
    grey += DETECTOR.sigmas(grey).astype("f4") * DETECTOR.noise(grey.shape, rng) * (grey > 0.004)
    along_y, along_x = image.ImagerPixelSpacing
    spacing = [round(along_y * image.Rows / ROWS, 5), round(along_x * image.Columns / COLUMNS, 5)]
    pixels = np.rint(4095 * grey.clip(0, 1)).astype("u2")
    return with_pixels(
        image, pixels, ImagerPixelSpacing=spacing, WindowCenter=2048, WindowWidth=4096
    )


def prepare(folder, seed):
    by_study, chooser = defaultdict(list), random.Random(seed)
    for image in read_folder(needs.data("inbreast")):
        by_study[image.truth.study].append(image)
    left = [images for images in by_study.values() if len(images) == 4]
    kinds = {
        "small": _area_mm2,
        "large": lambda images: -_area_mm2(images),
        "fatty": _density,
        "dense": lambda images: -_density(images),
        "few findings": _lesion_count,
        "many findings": lambda images: -_lesion_count(images),
        "any": lambda _: chooser.random(),
    }
    studies, rng = [], np.random.default_rng(seed)
    for name, key in kinds.items():
        left.remove(images := chooser.choice(sorted(left, key=key)[:CANDIDATES]))
        studies.append(Study(name, saved([full_size(x.path, rng) for x in images], folder / name)))
    return studies


def renewed(study, folder, change=lambda image: image):
    """The same pictures under new UIDs, so that the node takes them for another study."""
    study_uid = new_uid()
    images = (change(dcmread(path)) for path in study.paths)
    copies = [changed(x, StudyInstanceUID=study_uid, SOPInstanceUID=new_uid()) for x in images]
    return Study(study.name, saved(copies, folder / study_uid))


def in_jpeg_2000(image):
    options = {"codecformat": "j2k", "reversible": True, "bitspersample": 12, "numthreads": 2}
    image.PixelData = encapsulate([imagecodecs.jpeg2k_encode(image.pixel_array, **options)])
    image["PixelData"].VR, image.file_meta.TransferSyntaxUID = "OB", uid.JPEG2000Lossless
    return image


def _area_mm2(images):
    image = dcmread(images[0].path)
    return np.count_nonzero(stored_values(image)) * np.prod(image.ImagerPixelSpacing)


def _density(images):
    return ord(images[0].truth.density or "b")


def _lesion_count(images):
    return sum(len(each.truth.lesions) + each.truth.shows("cluster") for each in images)
