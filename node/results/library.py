"""What an SR's image library says about one image (TID 4020)."""

from collections.abc import Iterator

from pydicom import Dataset

from node.imaging.attributes import text as attribute_text
from node.imaging.views import MODIFIERS, VIEWS
from node.results.content import (
    ACQUISITION,
    CONTAINS,
    MODIFIER,
    coded,
    content_item,
    image,
    number,
    text,
)
from node.results.document import SourceImage
from node.results.vocabulary import SIDES, UNITS, Code, dcm, sct

_MOMENTS = (
    ("StudyDate", "DATE", dcm(111060, "Study Date")),
    ("StudyTime", "TIME", dcm(111061, "Study Time")),
    ("ContentDate", "DATE", dcm(111018, "Content Date")),
    ("ContentTime", "TIME", dcm(111019, "Content Time")),
)


def library_entry(source: SourceImage, header: Dataset) -> Dataset:
    """Return the IMAGE item, with every attribute that is known."""
    return image(CONTAINS, None, source.reference, *_context(source, header))


def _context(source: SourceImage, header: Dataset) -> Iterator[Dataset]:
    taken = source.acquisition
    if taken.laterality:
        yield coded(ACQUISITION, dcm(111027, "Image Laterality"), SIDES[taken.laterality])
    if taken.view:
        name = dcm(111032, "Image View Modifier")
        modifiers = (coded(MODIFIER, name, _current(MODIFIERS[each])) for each in taken.modifiers)
        yield coded(ACQUISITION, dcm(111031, "Image View"), _current(VIEWS[taken.view]), *modifiers)
    if len(taken.patient_orientation) == 2:
        yield text(
            ACQUISITION, dcm(111044, "Patient Orientation Row"), taken.patient_orientation[0]
        )
        yield text(
            ACQUISITION, dcm(111043, "Patient Orientation Column"), taken.patient_orientation[1]
        )
    for keyword, value_type, name in _MOMENTS:
        if value := attribute_text(header, keyword):
            yield content_item(ACQUISITION, value_type, name, (), **{value_type.title(): value})
    if taken.spacing:
        yield number(
            ACQUISITION, dcm(111026, "Horizontal Pixel Spacing"), taken.spacing.x_mm, UNITS["mm"]
        )
        yield number(
            ACQUISITION, dcm(111066, "Vertical Pixel Spacing"), taken.spacing.y_mm, UNITS["mm"]
        )


def _current(row: tuple[str, str, str]) -> Code:
    value, _retired, meaning = row
    return sct(value, meaning)
