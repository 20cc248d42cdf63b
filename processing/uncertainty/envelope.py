"""The inner and the outer outline of a finding over its trials."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from processing.images import Mask
from processing.outlines import outlines_mm
from processing.polygons import as_outline, hull
from processing.records import Geometry, Outline
from processing.windows import Measurement

SIDE_PX = 256


def with_envelope(geometry: Geometry, trials: Sequence[Measurement], coverage: float) -> Geometry:
    """Add what nearly all trials enclose, and what nearly none go beyond.

    A trial in which the finding vanished encloses nothing.
    """
    outlines = [x.outline_mm for x in trials if x.is_found and x.outline_mm is not None]
    if not outlines:
        return geometry
    points_mm = np.vstack(outlines)
    corner_mm, pixel_mm = points_mm.min(axis=0), np.ptp(points_mm, axis=0).max() / SIDE_PX
    votes = np.zeros((SIDE_PX + 1, SIDE_PX + 1), np.uint16)
    for outline_mm in outlines:
        corners = ((outline_mm - corner_mm) / pixel_mm).astype(np.int32)
        votes += cv2.fillPoly(np.zeros(votes.shape, np.uint8), [corners], (1,)) > 0

    def around(region: Mask, *, takes_all_parts: bool) -> Outline:
        if not (parts := outlines_mm(region, pixel_mm)):
            return ()
        outline_mm = hull(np.vstack(parts)) if takes_all_parts and parts[1:] else parts[0]
        return as_outline(outline_mm + corner_mm)

    tail = (1 - coverage) / 2 * len(trials)
    return replace(
        geometry,
        inner=around(votes >= len(trials) - tail, takes_all_parts=False),
        outer=around(votes > tail, takes_all_parts=True),
    )
