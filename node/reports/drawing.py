"""What the result pictures share. All is grey: so are reading monitors."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from node.reports.picture import Grey
from node.results import wording
from node.results.document import Document
from processing.images import Floats

MOST_HEIGHT_PX = 2048
MARGIN_PX, BANNER_PX = 24, 84
TITLE_SIZE, FINDING_SIZE, NOTE_SIZE = 48, 32, 24
LINE_SPACING = 1.3
# Text beyond this is left to the SR, so that the mammogram keeps most of the picture.
MOST_LINES = 24
WHITE, GREY, BLACK = 255, 190, 0

type Line = tuple[str, int, int]
"""Text, size and brightness."""


def page(
    document: Document,
    title: str,
    body: Image.Image,
    lines: Sequence[Line],
    width: int,
    *,
    alignment: float,
) -> Grey:
    """Return a banner, a picture and words. `alignment` runs from 0 for left to 1 for right."""
    more = [("More is listed in the structured report.", NOTE_SIZE, WHITE)]
    footer = [wording.method(document), wording.LIMITS, document.notice]
    shown = [*lines[:MOST_LINES], *more[: len(lines[MOST_LINES:])]]
    shown += wrapped(footer, NOTE_SIZE, GREY, width)
    text_height = sum(round(size * LINE_SPACING) for _, size, _ in shown) + 2 * MARGIN_PX
    body.thumbnail((width, MOST_HEIGHT_PX - BANNER_PX - text_height), Image.Resampling.LANCZOS)
    canvas = Image.new("L", (width, BANNER_PX + body.height + text_height))
    canvas.paste(body, (round(alignment * (width - body.width)), BANNER_PX))
    draw, middle = ImageDraw.Draw(canvas), BANNER_PX / 2
    draw_label(draw, (MARGIN_PX, middle), document.titled(title, "   "), "lm", TITLE_SIZE)
    draw_label(draw, (width - MARGIN_PX, middle), "RESEARCH USE ONLY", "rm")
    top = BANNER_PX + body.height + MARGIN_PX
    for words, size, brightness in shown:
        draw.text((MARGIN_PX, top), words, brightness, ImageFont.load_default(size))
        top += round(size * LINE_SPACING)
    return np.asarray(canvas)


def draw_line(draw: ImageDraw.ImageDraw, points: Floats, width_px: int = 3) -> None:
    """Draw white on black, to show on fat and on dense tissue alike."""
    for brightness, width in ((BLACK, 2 * width_px + 1), (WHITE, width_px)):
        draw.line(points.ravel().tolist(), brightness, width, joint="curve")


def draw_outline(draw: ImageDraw.ImageDraw, points: Floats, width_px: int = 3) -> None:
    """Draw a closed line."""
    draw_line(draw, np.concatenate([points, points[:2]]), width_px)


def draw_label(
    draw: ImageDraw.ImageDraw,
    place: Floats | tuple[float, float],
    words: str,
    anchor: str,
    size: int = FINDING_SIZE,
) -> None:
    """Write white on black."""
    font = ImageFont.load_default(size)
    draw.text((place[0], place[1]), words, WHITE, font, anchor, stroke_width=3, stroke_fill=BLACK)


def wrapped(paragraphs: Sequence[str], size: int, brightness: int, width: int) -> list[Line]:
    """Break paragraphs into lines that fit a picture of that width."""
    characters = int((width - 2 * MARGIN_PX) / (0.52 * size))  # a generous mean advance
    return [
        (line, size, brightness) for each in paragraphs for line in textwrap.wrap(each, characters)
    ]
