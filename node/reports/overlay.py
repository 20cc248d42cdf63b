"""The picture of one view with its marks and numbers."""

import numpy as np
from PIL import Image, ImageDraw

from node.reports import drawing
from node.reports.drawing import FINDING_SIZE, MARGIN_PX, NOTE_SIZE, WHITE, Line, wrapped
from node.reports.picture import Grey, Picture, stand_off
from node.results import wording
from node.results.document import Document
from processing.images import Floats

LEAST_WIDTH_PX = 1280
SCALE_BAR_MM = 20
LABEL_PX = (11 * FINDING_SIZE, 1.1 * FINDING_SIZE)


def draw_overlay(document: Document, sop_uid: str, picture: Picture | None) -> Grey:
    """Return a banner, the mammogram with its required marks, and the words below."""
    view = _marked_view(document, sop_uid, picture) if picture else Image.new("L", (1, 1))
    width, source = max(view.width, LEAST_WIDTH_PX), document.images[sop_uid]
    lines = _lines(document, sop_uid, width)
    is_right = source.acquisition.laterality == "R"
    return drawing.page(document, source.label, view, lines, width, alignment=float(is_right))


def _marked_view(document: Document, sop_uid: str, picture: Picture) -> Image.Image:
    view, taken = Image.fromarray(picture.pixels), document.images[sop_uid].acquisition
    assert taken.spacing, "an image without spacing has no picture"
    draw, is_right = ImageDraw.Draw(view), taken.laterality == "R"
    result = document.result.images[sop_uid]
    if implant := result.anatomy and result.anatomy.implant:
        drawing.draw_outline(draw, picture.placement.place(implant.outline), width_px=1)
        drawing.draw_label(draw, picture.placement.place([implant.centre])[0], "not searched", "mm")
    places: list[Floats] = []
    for mark in result.required_marks:
        ring = picture.placement.place(stand_off(mark, (taken.spacing.x_mm, taken.spacing.y_mm)))
        drawing.draw_outline(draw, ring)
        # Towards the nipple, where there is room even for a mark on the chest wall.
        x = float(ring[:, 0].min() - 10 if is_right else ring[:, 0].max() + 10)
        label = wording.mark_label(mark)
        room_px = len(label) * FINDING_SIZE // 2
        x = max(x, room_px) if is_right else min(x, view.width - room_px)
        place = np.clip([x, ring[:, 1].mean()], FINDING_SIZE, np.subtract(view.size, FINDING_SIZE))
        while any((np.abs(place - other) < LABEL_PX).all() for other in places):
            place[1] += 4
        places.append(place)
        drawing.draw_label(draw, place, label, "rm" if is_right else "lm")
    bar_px = SCALE_BAR_MM / picture.placement.spacing_mm
    left, level = (
        MARGIN_PX if is_right else view.width - MARGIN_PX - bar_px,
        view.height - MARGIN_PX,
    )
    drawing.draw_line(draw, np.array([[left, level], [left + bar_px, level]]))
    drawing.draw_label(draw, np.array([left + bar_px / 2, level - 10]), f"{SCALE_BAR_MM} mm", "mb")
    return view


def _lines(document: Document, sop_uid: str, width: int) -> list[Line]:
    """Gaps come first, since a long list is cut short."""
    image = document.result.images[sop_uid]
    return [
        *wrapped(wording.gaps(document, besides_uid=sop_uid), NOTE_SIZE, WHITE, width),
        *wrapped(wording.image_lines(image), FINDING_SIZE, WHITE, width),
        *wrapped(wording.explanation_lines(image), NOTE_SIZE, WHITE, width),
    ]
