"""Where a finding lies, in a reader's words: side, depth, quadrant and clock position."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from processing.records import Finding, Point
from processing.views import DISPLACED, SIDE_NAMES, View

DEPTHS = ("posterior third", "middle third", "anterior third")
# What lies towards the axilla and away from it.
HALVES = {"CC": ("outer", "inner"), "MLO": ("upper", "lower"), "ML": ("upper", "lower")}
# Nearer to the nipple line than this, the side of it is not known.
CENTRAL_MM = 10.0
# A lesion is as far from the nipple in one view as in the other, to within the larger of these.
DISTANCE_SLACK_MM, DISTANCE_SLACK_SHARE = 12.0, 0.2
MLO_ANGLE_RAD = np.pi / 4


def placed(view: View, chosen: Mapping[tuple[str, str], View]) -> tuple[Finding, ...]:
    """Return a view's findings with their positions. `chosen` holds the views that are paired."""
    side, name = view.exposure.side, view.exposure.view
    other = chosen.get((side, "MLO" if name == "CC" else "CC"))
    has_partner = chosen.get((side, name)) is view and _is_mapped(view) and _is_mapped(other)

    def position(finding: Finding) -> dict[str, str]:
        known = position_in_view(view, finding.geometry.centre)
        if has_partner and other and (on_clock := _on_clock(finding, view, other)):
            return {name: value for name, value in known.items() if name != "half"} | on_clock
        return known

    return tuple(
        replace(finding, categories={**position(finding), **finding.categories})
        for finding in view.result.findings
    )


def position_in_view(view: View, point: Point) -> dict[str, str]:
    """Return what one view tells of a point's position."""
    side = view.exposure.side
    position = {"side": SIDE_NAMES[side]} if side in SIDE_NAMES else {}
    if not view.is_whole:
        return position
    offset_mm = _from_nipple_mm(view, point)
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


def _on_clock(finding: Finding, view: View, other: View) -> dict[str, str]:
    """Only if each of two required marks can be the other alone: a wrong quadrant misleads."""
    partners = _partners(finding, view, other)
    if len(partners) != 1 or list(_partners(partners[0], other, view)) != [finding]:
        return {}
    across_mm = {
        each.exposure.view: -_from_nipple_mm(each, mark.geometry.centre).imag
        for each, mark in ((view, finding), (other, partners[0]))
    }
    return clock_position(view.exposure.side, across_mm["CC"], across_mm["MLO"])


def _partners(finding: Finding, view: View, other: View) -> Sequence[Finding]:
    distance_mm = abs(_from_nipple_mm(view, finding.geometry.centre))

    def is_as_far(mark: Finding) -> bool:
        other_mm = abs(_from_nipple_mm(other, mark.geometry.centre))
        slack_mm = max(DISTANCE_SLACK_MM, DISTANCE_SLACK_SHARE * max(distance_mm, other_mm))
        return abs(other_mm - distance_mm) <= slack_mm

    return [m for m in other.result.required_marks if m.kind == finding.kind and is_as_far(m)]


def _from_nipple_mm(view: View, point: Point) -> complex:
    tissue = view.tissue_map
    return complex(tissue.frame.located(tissue.patch.in_mm(point))) - tissue.frame.depth_mm


def _is_mapped(view: View | None) -> bool:
    """Whether up and down in it are known directions in the breast; rolling moves the tissue."""
    return bool(
        view
        and view.is_whole
        and view.is_upright
        and view.exposure.view in HALVES
        and set(view.exposure.modifiers) <= {DISPLACED}
    )
