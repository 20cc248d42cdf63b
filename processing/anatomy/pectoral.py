"""The pectoral muscle: all that lies behind one smooth edge, which may be curved or absent."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from processing.images import Floats, Pixels

# From one row to the next the edge moves by at most this, in rows' heights: back, and forward.
MOST_RETREAT, MOST_ADVANCE = 3.0, 0.5
# In logits times square millimetres, for each millimetre of edge at 45 degrees.
SLANT_COST = 1.0
# A few very sure pixels must not outvote the rest of a row.
SUREST_LOGIT = 4.0
SMOOTHING_MM = 1.5
STEPS_PER_PIXEL = 3


def shows_muscle(view: str) -> bool:
    """Whether a view such as "L MLO" may show the muscle in its upper corner."""
    return not view.endswith(("CC", "FB", "XCCL", "XCCM"))


def muscle_widths_mm(logits: Pixels, pixel_mm: float) -> Floats:
    """Return the muscle's width in each row: the likeliest edge, by dynamic programming."""
    width_mm, height_mm = pixel_mm / STEPS_PER_PIXEL, pixel_mm
    finer = cv2.resize(logits, None, fx=STEPS_PER_PIXEL, fy=1)
    evidence = np.clip(finer, -SUREST_LOGIT, SUREST_LOGIT) * (width_mm * height_mm)
    gains = np.pad(evidence.cumsum(axis=1), [(0, 0), (1, 0)])
    back, forth = (round(most * height_mm / width_mm) for most in (MOST_RETREAT, MOST_ADVANCE))
    moves = np.arange(-forth, back + 1)
    costs = SLANT_COST * (moves * width_mm) ** 2 / height_mm * np.where(moves < 0, 4, 1)
    padded = np.full(forth + gains.shape[1] + back, -np.inf)
    best, sources = padded[forth : len(padded) - back], sliding_window_view(padded, len(moves))
    best[:], chosen = gains[0], []
    for gain in gains[1:]:
        options = sources - costs
        chosen.append(moves[options.argmax(axis=1)])
        best[:] = options.max(axis=1) + gain
    path = [int(best.argmax())]
    for move in reversed(chosen):
        path.append(path[-1] + int(move[path[-1]]))
    widths_px = np.array(path[::-1], float) * np.logical_and.accumulate(path[::-1])
    smooth = ndimage.gaussian_filter1d(widths_px, SMOOTHING_MM / height_mm, mode="nearest")
    return np.asarray(smooth * width_mm, float)


def muscle_shares(widths_mm: Floats, columns: int, pixel_mm: float) -> Pixels:
    """Return the share of each pixel that lies behind the edge."""
    return np.clip(widths_mm[:, None] / pixel_mm - np.arange(columns), 0, 1).astype(np.float32)
