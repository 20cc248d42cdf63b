"""The picture of one view with its marks and numbers. All is grey: so are reading monitors."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from node.reports.picture import Grey, Picture, stand_off
from node.results import wording
from node.results.document import Document
from processing.images import Floats

MOST_HEIGHT_PX, LEAST_WIDTH_PX = 2048, 1280
MARGIN_PX, BANNER_PX = 24, 84
TITLE_SIZE, FINDING_SIZE, NOTE_SIZE = 48, 32, 24
LINE_SPACING = 1.3
# Text beyond this is left to the SR, so that the mammogram keeps most of the picture.
MOST_LINES = 24
WHITE, GREY, BLACK = 255, 190, 0
SCALE_BAR_MM = 20

Line = tuple[str, int, int]
"""Text, size and brightness."""


def draw_overlay(document: Document, sop_uid: str, picture: Picture | None) -> Grey:
    """Return a banner, the mammogram with its required marks, and the words below."""
    view = _marked_view(document, sop_uid, picture) if picture else Image.new("L", (1, 1))
    width = max(view.width, LEAST_WIDTH_PX)
    lines = _lines(document, sop_uid, width)
    text_height = sum(round(size * LINE_SPACING) for _, size, _ in lines) + 2 * MARGIN_PX
    view.thumbnail((width, MOST_HEIGHT_PX - BANNER_PX - text_height), Image.Resampling.LANCZOS)
    canvas = Image.new("L", (width, BANNER_PX + view.height + text_height))
    is_right = document.images[sop_uid].acquisition.laterality == "R"
    canvas.paste(view, (width - view.width if is_right else 0, BANNER_PX))
    draw = ImageDraw.Draw(canvas)
    _draw_banner(draw, document, sop_uid, width)
    top = BANNER_PX + view.height + MARGIN_PX
    for words, size, brightness in lines:
        draw.text((MARGIN_PX, top), words, brightness, ImageFont.load_default(size))
        top += round(size * LINE_SPACING)
    return np.asarray(canvas)


def _draw_banner(draw: ImageDraw.ImageDraw, document: Document, sop_uid: str, width: int) -> None:
    title, middle = document.titled(document.images[sop_uid].label, "   "), BANNER_PX // 2
    draw.text((MARGIN_PX, middle), title, WHITE, ImageFont.load_default(TITLE_SIZE), "lm")
    draw.text(
        (width - MARGIN_PX, middle),
        "RESEARCH USE ONLY",
        WHITE,
        ImageFont.load_default(FINDING_SIZE),
        "rm",
    )


def _marked_view(document: Document, sop_uid: str, picture: Picture) -> Image.Image:
    view, taken = Image.fromarray(picture.pixels), document.images[sop_uid].acquisition
    assert taken.spacing, "an image without spacing has no picture"
    draw, is_right = ImageDraw.Draw(view), taken.laterality == "R"
    for mark in document.result.images[sop_uid].required_marks:
        ring = picture.placement.place(stand_off(mark, (taken.spacing.x_mm, taken.spacing.y_mm)))
        _draw_line(draw, np.concatenate([ring, ring[:2]]))
        # Towards the nipple, where there is room even for a mark on the chest wall.
        x = ring[:, 0].min() - 10 if is_right else ring[:, 0].max() + 10
        place = np.clip([x, ring[:, 1].mean()], FINDING_SIZE, np.subtract(view.size, FINDING_SIZE))
        _draw_label(draw, place, wording.finding_name(mark), "rm" if is_right else "lm")
    bar_px = SCALE_BAR_MM / picture.placement.spacing_mm
    left, level = (
        MARGIN_PX if is_right else view.width - MARGIN_PX - bar_px,
        view.height - MARGIN_PX,
    )
    _draw_line(draw, np.array([[left, level], [left + bar_px, level]]))
    _draw_label(draw, np.array([left + bar_px / 2, level - 10]), f"{SCALE_BAR_MM} mm", "mb")
    return view


def _draw_line(draw: ImageDraw.ImageDraw, points: Floats) -> None:
    """White on black, to show on fat and on dense tissue alike."""
    for brightness, width in ((BLACK, 7), (WHITE, 3)):
        draw.line(points.ravel().tolist(), brightness, width, joint="curve")


def _draw_label(draw: ImageDraw.ImageDraw, place: Floats, words: str, anchor: str) -> None:
    font = ImageFont.load_default(FINDING_SIZE)
    draw.text((place[0], place[1]), words, WHITE, font, anchor, stroke_width=3, stroke_fill=BLACK)


def _lines(document: Document, sop_uid: str, width: int) -> list[Line]:
    lines = [
        *_wrapped(wording.image_lines(document.result.images[sop_uid]), FINDING_SIZE, WHITE, width),
        *_wrapped(wording.gaps(document, besides_uid=sop_uid), NOTE_SIZE, WHITE, width),
    ]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [("More is listed in the structured report.", NOTE_SIZE, WHITE)]
    return lines + _wrapped(
        [wording.method(document), wording.LIMITS, document.notice], NOTE_SIZE, GREY, width
    )


def _wrapped(paragraphs: Sequence[str], size: int, brightness: int, width: int) -> list[Line]:
    characters = int((width - 2 * MARGIN_PX) / (0.52 * size))  # a generous mean advance
    return [
        (line, size, brightness) for each in paragraphs for line in textwrap.wrap(each, characters)
    ]
