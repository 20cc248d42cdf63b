"""Enlarged crops of the cases that went wrong."""

import cv2
import numpy as np

from node.reports.picture import Picture
from processing.assessment.failures import Exhibit
from processing.assessment.performance import Performance

MOST_EXHIBITS = 12
CROP_PX, SMALLEST_CROP_MM = 280, 56
TRUTH_BGR, MARK_BGR = (255, 200, 70), (40, 160, 255)


def shown_cases(performance: Performance) -> set[int]:
    """Return the numbers of the cases that the galleries show."""
    return {
        exhibit.case
        for each in performance.kinds.values()
        for gallery in (each.failures.misses, each.failures.false_marks, each.failures.undecided)
        for exhibit in gallery[:MOST_EXHIBITS]
    }


def crop(exhibit: Exhibit, picture: Picture) -> bytes:
    """Return a JPEG with the truth's box in blue and the mark's outline in orange."""
    shapes = {}
    if box := exhibit.box:
        shapes[TRUTH_BGR] = picture.placement.place(
            [(box.x0, box.y0), (box.x1, box.y0), (box.x1, box.y1), (box.x0, box.y1)]
        )
    if exhibit.mark:
        shapes[MARK_BGR] = picture.placement.place(exhibit.mark.outline)
    points = np.concatenate(list(shapes.values()))
    side_px = max(
        SMALLEST_CROP_MM / picture.placement.spacing_mm, 1.5 * np.ptp(points, axis=0).max()
    )
    corner, scale = (points.min(axis=0) + points.max(axis=0) - side_px) / 2, CROP_PX / side_px
    warp = np.column_stack([np.eye(2), -corner]) * scale
    grey = cv2.warpAffine(picture.pixels, warp, (CROP_PX, CROP_PX))
    # Each crop gets its own window, as a reader would give it.
    low, high = np.percentile(grey[grey > 0], [1, 99.9]) if grey.any() else (0, 255)
    stretched = np.clip((grey - float(low)) * 235 / max(high - low, 40) + 10 * (grey > 0), 0, 255)
    canvas = cv2.cvtColor(stretched.astype(np.uint8), cv2.COLOR_GRAY2BGR)
    for colour, shape in shapes.items():
        cv2.polylines(
            canvas,
            [np.rint((shape - corner) * scale).astype(np.int32)],
            True,
            colour,
            2,
            cv2.LINE_AA,
        )
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
