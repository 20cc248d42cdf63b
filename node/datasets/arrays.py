"""Labelled images as arrays, for training."""

import cv2
import numpy as np
from pydicom import dcmread

from node.datasets.folder import LabelledImage
from node.imaging.acquisition import read_acquisition
from node.imaging.decoding import stored_values
from node.imaging.mammogram import read_mammogram
from processing.anatomy.breast import find_breast
from processing.images import Mammogram, transform
from processing.masses.network import KIND
from processing.masses.outline import VERTICES
from processing.training.mass_patches import Example, KnownMass


def load_mammogram(image: LabelledImage) -> Mammogram:
    """Read an image just as the node would."""
    dataset = dcmread(image.path)
    return read_mammogram(dataset, stored_values(dataset), read_acquisition(dataset))


def mass_example(image: LabelledImage) -> Example:
    """Return an image and its masses on the network's grid."""
    mammogram = load_mammogram(image)
    breast = find_breast(mammogram)
    mm_from_source = np.asarray(cv2.invertAffineTransform(mammogram.source_from_mm), float)
    masses = []
    for lesion in image.truth.lesions:
        if lesion.kind == KIND:
            outline = max(lesion.outlines, key=len)
            vertices = outline[np.arange(VERTICES) * len(outline) // VERTICES]
            outline_px = transform(mm_from_source, vertices) / breast.spacing_mm
            masses.append(KnownMass(outline_px, is_traced=bool(lesion.traced)))
    return Example(breast, masses)
