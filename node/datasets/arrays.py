"""Labelled images as arrays, for training."""

import cv2
import numpy as np

from node.datasets.crops import Crop
from node.datasets.files import read_dicom
from node.datasets.folder import LabelledImage, true_anatomy
from node.imaging.acquisition import read_acquisition
from node.imaging.mammogram import read_mammogram
from processing.anatomy import encoding
from processing.anatomy.breast import GRID_MM, Breast, distance_mm, find_breast
from processing.anatomy.pectoral import shows_muscle
from processing.calcifications.windows import SKIN_MM
from processing.images import Mammogram, Mask, pixel_centres_mm, transform
from processing.masses import KIND
from processing.masses.encoding import FINE_MM
from processing.outlines import Patch
from processing.polygons import UNIT_CIRCLE
from processing.records import CATEGORIES
from processing.training import anatomy_samples
from processing.training.mass_views import Example, KnownMass
from processing.training.scenes import Tissue


def load_mammogram(image: LabelledImage) -> Mammogram:
    """Read an image just as the node would."""
    dataset, stored = read_dicom(image.path)
    return read_mammogram(dataset, stored, read_acquisition(dataset))


def anatomy_example(image: LabelledImage) -> anatomy_samples.Example:
    """Return an image with its outlines, if any, on the network's grid."""
    mammogram = load_mammogram(image)
    breast = find_breast(mammogram)
    extent = encoding.extent(breast.mask)
    masks = {
        part: encoding.shrunk(_on_grid(mask, mammogram, breast)[extent])
        for part, mask in true_anatomy(image).items()
    }
    density = image.truth.density
    return anatomy_samples.Example(
        pixels=encoding.shrunk(breast.pixels[extent]),
        cover=encoding.shrunk(breast.mask[extent]),
        grade=CATEGORIES.index(density) if density in CATEGORIES else np.nan,
        is_oblique=shows_muscle(mammogram.view),
        breast=masks.get("breast"),
        muscle=masks.get("pectoral"),
        dense=masks.get("dense"),
    )


def crop_tissue(crop: Crop, spacing_mm: float) -> Tissue:
    """Return a crop for the calcification networks."""
    pixels = crop.pixels()
    return Tissue(pixels, np.ones(pixels.shape, bool), spacing_mm, is_crop=True)


def film_tissue(image: LabelledImage) -> Tissue:
    """Return a coarse film for the calcification networks, with as many pixels but square ones."""
    mammogram = load_mammogram(image)
    pixels = mammogram.resampled(float(np.sqrt(np.prod(mammogram.spacing_mm))))
    depths_mm = cv2.resize(distance_mm(find_breast(mammogram).mask), pixels.shape[::-1])
    return Tissue(pixels, depths_mm > SKIN_MM, None)


def _on_grid(mask: Mask, mammogram: Mammogram, breast: Breast) -> Mask:
    centres_mm = pixel_centres_mm(breast.mask.shape, breast.spacing_mm)
    source = transform(mammogram.source_from_mm, centres_mm).astype(int)
    columns, rows = np.moveaxis(np.clip(source, 0, np.subtract(mask.shape[::-1], 1)), -1, 0)
    return np.asarray(mask[rows, columns], bool)


def mass_example(image: LabelledImage, *, with_fine: bool = False) -> Example:
    """Return an image and its masses for the networks."""
    mammogram = load_mammogram(image)
    fine = mammogram.resampled(FINE_MM) if with_fine else None
    masses = known_masses(image, mammogram)
    return Example(find_breast(mammogram), masses, image.truth.assessment, fine)


def known_masses(image: LabelledImage, mammogram: Mammogram) -> list[KnownMass]:
    """Return an image's masses on the breast's grid."""
    masses = []
    for lesion in (each for each in image.truth.lesions if each.kind == KIND):
        outline = max(lesion.outlines, key=len)
        vertices = outline[np.arange(len(UNIT_CIRCLE)) * len(outline) // len(UNIT_CIRCLE)]
        outline_px = Patch.of(mammogram).in_mm(vertices) / GRID_MM
        masses.append(
            KnownMass(outline_px, bool(lesion.traced), lesion.is_malignant, lesion.description)
        )
    return masses
