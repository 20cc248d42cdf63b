"""Tasks for the console and for exports. Like all that decode pixels, they run in a worker."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from node.imaging.acquisition import Acquisition
from node.imaging.anonymous import anonymous, may_show_identity
from node.imaging.building import encoded
from node.imaging.decoding import parsed
from node.imaging.mammogram import open_mammogram
from node.reports.picture import Placement, as_png, hung
from node.results import wording
from node.results.document import Document
from node.work.tasks import ImageReport, combine_images
from processing.images import Pixels
from processing.records import Point

CROP_PX = 720


def full_size(content: bytes, taken: Acquisition) -> tuple[bytes, Placement]:
    """Return every pixel of an image as it is hung, in 16 bits, little endian."""
    pixels, placement = _hung(content, taken)
    return np.rint(65535 * pixels.clip(0, 1)).astype("<u2").tobytes(), placement


def crop(content: bytes, taken: Acquisition, centre: Point, side_mm: float) -> bytes:
    """Return a square around a place in the source, enlarged, with its contrast stretched."""
    pixels, placement = _hung(content, taken)
    step = side_mm / placement.spacing_mm / CROP_PX
    # OpenCV counts from the first pixel's centre, and placements from its corner.
    left, top = placement.place([centre])[0] - step * (CROP_PX - 1) / 2 - 0.5
    square = cv2.warpAffine(
        pixels,
        np.array([[step, 0, left], [0, step, top]]),
        (CROP_PX, CROP_PX),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
    )
    low, high = np.percentile(square[square > 0] if square.any() else square, (1, 100))
    return as_png((255 * ((square - low) / max(high - low, 0.05)).clip(0, 1)).astype(np.uint8))


def asymmetry_at(document: Document, reports: Mapping[str, ImageReport], density: str) -> list[str]:
    """Compare the sides again at a reader's density, and return each pair in words."""
    taken = {
        key: replace(each, given=replace(each.given, density=density, density_source="user"))
        for key in reports
        for each in [document.images[key].acquisition]
    }
    result = combine_images(taken, reports, document.settings)
    again = replace(document, result=result)
    return [wording.asymmetry_lines(again, pair)[0] for pair in result.pairs]


def anonymised(content: bytes, taken: Acquisition, patient: str, study_uid: str) -> bytes | None:
    """Return a file that names nobody, or None if its pixels might."""
    dataset = parsed(content)
    is_unsafe = may_show_identity(dataset)
    return None if is_unsafe else encoded(anonymous(dataset, taken, patient, study_uid))


def _hung(content: bytes, taken: Acquisition) -> tuple[Pixels, Placement]:
    mammogram = open_mammogram(content, taken)
    return hung(mammogram, taken.laterality, min(mammogram.spacing_mm))
