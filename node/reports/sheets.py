"""What the pictures that matplotlib draws have in common."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from node import RESEARCH_NOTICE
from processing.images import Mammogram, Pixels
from processing.outlines import Patch
from processing.records import Outline

# Apart in greyscale and to colour-blind readers.
INK, ORANGE, PALE, YELLOW = "#16324f", "#d9730d", "#c5d9ee", "#ffd23f"
MARGIN_MM = 5.0


def sheet_png(figure: Figure) -> bytes:
    """Sign a figure with the research notice, and encode it."""
    figure.supxlabel(RESEARCH_NOTICE, size=9)
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()


def draw_tissue(axes: Axes, pixels: Pixels, mammogram: Mammogram, around: Outline) -> None:
    """Show the square around an outline, in millimetres and hung as the overlays are."""
    outline_mm = Patch.of(mammogram).in_mm(around)
    middle_mm = (outline_mm.min(axis=0) + outline_mm.max(axis=0)) / 2
    reach_mm = np.ptp(outline_mm, axis=0).max() / 2 + MARGIN_MM
    pixel_mm = np.divide(mammogram.size_mm, pixels.shape[::-1])
    corners_mm = np.clip([middle_mm - reach_mm, middle_mm + reach_mm], 0, mammogram.size_mm)
    (left, top), (right, bottom) = corners = (corners_mm / pixel_mm).astype(int)
    (left_mm, top_mm), (right_mm, bottom_mm) = corners * pixel_mm
    shown = pixels[top:bottom, left:right]
    darkest, brightest = np.percentile(shown, [1, 99.95])
    extent = left_mm, right_mm, bottom_mm, top_mm
    axes.imshow(shown, "gray", vmin=darkest, vmax=brightest, extent=extent, interpolation="bicubic")
    axes.set_xlabel("mm from the chest wall", size=9)
    if mammogram.view.startswith("R"):
        axes.invert_xaxis()
