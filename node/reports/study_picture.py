"""The picture of a study: both sides back to back, with discs, rose diagrams and numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from node.reports import drawing
from node.reports.drawing import FINDING_SIZE, GREY, MARGIN_PX, NOTE_SIZE, WHITE, Line, wrapped
from node.reports.picture import Grey, Picture, stand_off
from node.results import wording
from node.results.document import Document
from processing.images import Floats
from processing.records import Anatomy, Disc
from processing.views import SIDES

PANEL_PX = np.array([560, 900])
GAP_PX, LABEL_PX, ROSE_RADIUS_PX, NIPPLE_RADIUS_PX = 4, 48, 130, 9
WIDTH_PX = 4 * int(PANEL_PX[0])
# A rose's ring stands for this share of the strands: twice that of an even spread.
RING_SHARE = 0.2
LEGEND = (
    "Thin lines: skin and pectoral muscle. Ring: nipple. Thick line: fibroglandular disc by "
    "mixture model, which asymmetry compares; the dense area is measured apart from it. "
    "Roses: directions of the disc's strands, as in the picture above each."
)


@dataclass(frozen=True)
class _Panel:
    """One view, with its breast's place in its picture."""

    picture: Picture
    anatomy: Anatomy
    is_right: bool

    @property
    def box_px(self) -> Floats:
        """The breast's two corners."""
        outline = self.picture.placement.place(self.anatomy.breast)
        return np.array([outline.min(axis=0), outline.max(axis=0)])

    @property
    def fitting_pixel_mm(self) -> float:
        """The finest pixels at which the breast fits."""
        size_mm = np.ptp(self.box_px, axis=0) * self.picture.placement.spacing_mm
        return float((size_mm / (PANEL_PX - MARGIN_PX)).max())

    def window_px(self, pixel_mm: float) -> tuple[Floats, float]:
        """Return the panel's corner in the picture, and the picture's pixels to each of its own."""
        step = pixel_mm / self.picture.placement.spacing_mm
        (left, top), (right, bottom), (width, height) = *self.box_px, PANEL_PX * step
        return np.array(
            [right - width if self.is_right else left, (top + bottom - height) / 2]
        ), step


def draw_study(document: Document, pictures: Mapping[str, Picture]) -> Grey:
    """Return the CC pair beside the MLO pair, all at one scale, and the words below."""
    result = document.result
    panels = {
        sop_uid: _Panel(pictures[sop_uid], anatomy, side == "R")
        for pair in result.pairs
        for side, sop_uid in pair.images.items()
        if sop_uid in pictures and (anatomy := result.images[sop_uid].anatomy)
    }
    roses_px = 2 * (ROSE_RADIUS_PX + MARGIN_PX) * any(pair.asymmetry for pair in result.pairs)
    body = Image.new("L", (WIDTH_PX, LABEL_PX + int(PANEL_PX[1]) + roses_px if panels else 1))
    draw, pixel_mm = (
        ImageDraw.Draw(body),
        max((p.fitting_pixel_mm for p in panels.values()), default=1),
    )
    for column, (pair, side) in enumerate((pair, side) for pair in result.pairs for side in SIDES):
        sop_uid, middle_px = pair.images.get(side, ""), (column + 0.5) * PANEL_PX[0]
        disc = pair.asymmetry.discs[side] if pair.asymmetry else None
        if sop_uid in panels:
            view = _marked_panel(document, sop_uid, panels[sop_uid], disc, pixel_mm)
            body.paste(view, (column * int(PANEL_PX[0]) + (GAP_PX if side == "L" else 0), LABEL_PX))
            drawing.draw_label(draw, (middle_px, 0), document.images[sop_uid].label, "mt")
        if disc and panels:
            _draw_rose(draw, np.array([middle_px, body.height - roses_px / 2]), disc, side == "R")
    lines = _lines(document) + wrapped([LEGEND] if panels else [], NOTE_SIZE, GREY, WIDTH_PX)
    return drawing.page(document, "Density and asymmetry", body, lines, WIDTH_PX, alignment=0.5)


def _marked_panel(
    document: Document, sop_uid: str, panel: _Panel, disc: Disc | None, pixel_mm: float
) -> Image.Image:
    corner_px, step = panel.window_px(pixel_mm)
    box = np.concatenate([corner_px, corner_px + PANEL_PX * step]).round().astype(int)
    cropped = Image.fromarray(panel.picture.pixels).crop(tuple(box.tolist()))
    view = cropped.resize(PANEL_PX.tolist(), Image.Resampling.LANCZOS)
    draw, anatomy = ImageDraw.Draw(view), panel.anatomy

    def placed(points: ArrayLike) -> Floats:
        return (panel.picture.placement.place(np.asarray(points)) - corner_px) / step

    for outline in filter(None, (anatomy.breast, anatomy.pectoral)):
        drawing.draw_outline(draw, placed(outline), width_px=1)
    for outline in disc.outlines if disc else ():
        drawing.draw_outline(draw, placed(outline), width_px=2)
    if anatomy.nipple:
        draw.circle(placed(anatomy.nipple).tolist(), NIPPLE_RADIUS_PX, outline=WHITE, width=2)
    spacing = document.images[sop_uid].acquisition.spacing
    for mark in document.result.images[sop_uid].required_marks:
        if mark.kind == "asymmetry" and spacing:
            ring = placed(stand_off(mark, (spacing.x_mm, spacing.y_mm)))
            drawing.draw_outline(draw, ring, width_px=4)
            place = np.clip(
                ring[ring[:, 1].argmin()] - [0, 8], 4 * NOTE_SIZE, PANEL_PX - 4 * NOTE_SIZE
            )
            drawing.draw_label(draw, place, wording.mark_label(mark), "mb", NOTE_SIZE)
    return view


def _draw_rose(draw: ImageDraw.ImageDraw, centre: Floats, disc: Disc, is_right: bool) -> None:
    """A petal's area, not its length, is its share."""
    step_deg, ring_px = 180 / len(disc.rose), 0.7 * ROSE_RADIUS_PX
    for index, share in enumerate(2 * disc.rose):
        angle_deg = disc.nipple_line_deg + index * step_deg
        middle_deg = -angle_deg if is_right else angle_deg
        radius_px = min(ring_px * np.sqrt(share / RING_SHARE), ROSE_RADIUS_PX + MARGIN_PX)
        box = [*centre - radius_px, *centre + radius_px]
        draw.pieslice(
            box, middle_deg - step_deg / 2, middle_deg + step_deg / 2, GREY, drawing.BLACK
        )
    draw.circle(centre.tolist(), ring_px, outline=WHITE)


def _lines(document: Document) -> list[Line]:
    by_breast = wording.suspicion_lines(document) + wording.density_lines(document)
    lines = wrapped(by_breast, FINDING_SIZE, WHITE, WIDTH_PX)
    for pair in document.result.pairs:
        verdict, *details = wording.asymmetry_lines(document, pair)
        lines += wrapped([verdict], FINDING_SIZE, WHITE, WIDTH_PX)
        lines += wrapped(details, NOTE_SIZE, WHITE, WIDTH_PX)
    return lines + wrapped(wording.gaps(document), NOTE_SIZE, WHITE, WIDTH_PX)
