"""Where a finding lies, in a reader's words: side, depth, quadrant and clock position."""

import numpy as np

from processing.matching import Sighting
from processing.records import Point
from processing.views import DISPLACED, SIDE_NAMES, View

DEPTHS = ("posterior third", "middle third", "anterior third")
# What lies towards the axilla and away from it.
HALVES = {"CC": ("outer", "inner"), "MLO": ("upper", "lower"), "ML": ("upper", "lower")}
# Nearer to the nipple line than this, the side of it is not known.
CENTRAL_MM = 10.0
MLO_ANGLE_RAD = np.pi / 4


def position_in_view(view: View, point: Point) -> dict[str, str]:
    """Return what one view tells of a point's position."""
    side = view.exposure.side
    position = {"side": SIDE_NAMES[side]} if side in SIDE_NAMES else {}
    if not view.is_whole:
        return position
    offset_mm = view.from_nipple_mm(point)
    third = int(np.clip(3 + 3 * offset_mm.real / view.depth_mm, 0, 2))
    if _is_mapped(view) and abs(offset_mm.imag) >= CENTRAL_MM:
        position["half"] = HALVES[view.exposure.view][offset_mm.imag > 0]
    return position | {"depth": DEPTHS[third]}


def clock_position(side: str, cc_mm: float, mlo_mm: float) -> dict[str, str]:
    """Triangulate from the distances off the nipple line, towards the axilla, in both views."""
    outward_mm = cc_mm
    upward_mm = (mlo_mm - outward_mm * np.cos(MLO_ANGLE_RAD)) / np.sin(MLO_ANGLE_RAD)
    if np.hypot(outward_mm, upward_mm) < CENTRAL_MM:
        return {"clock": "central"}
    # Seen from the front, the left breast's outer side is at 3 o'clock.
    hour = np.arctan2(outward_mm if side == "L" else -outward_mm, upward_mm) * 6 / np.pi
    level, flank = "upper" if upward_mm > 0 else "lower", "outer" if outward_mm > 0 else "inner"
    return {"quadrant": f"{level} {flank}", "clock": f"{round(hour) % 12 or 12} o'clock"}


def triangulated(cc: Sighting, mlo: Sighting) -> dict[str, str]:
    """Return quadrant and clock position of one lesion, if up is known in both views."""
    if not (_is_mapped(cc.view) and _is_mapped(mlo.view)):
        return {}
    return clock_position(cc.view.exposure.side, -cc.from_nipple_mm.imag, -mlo.from_nipple_mm.imag)


def _is_mapped(view: View) -> bool:
    """Whether up and down in it are known directions in the breast; rolling moves the tissue."""
    return (
        view.is_whole
        and view.is_upright
        and view.exposure.view in HALVES
        and set(view.exposure.modifiers) <= {DISPLACED}
    )
