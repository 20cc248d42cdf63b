"""A reader's say on a study, from one revision of its result to the next."""

from node.ledger.states import Say
from node.ledger.tables import Opinion, Reading, Study
from node.results.document import Document
from processing.assessment.truth import Box
from processing.records import Finding


def reading_of(study: Study, reader: str, document: Document) -> Reading:
    """Return a reader's reading, begun if need be, as it applies to a result."""
    searched = [key for key, image in document.result.images.items() if image.was_searched]
    for reading in study.readings:
        if reading.reader == reader:
            if reading.revision != document.revision:
                _carry_over(reading, document, searched)
            return reading
    new = Reading(reader=reader, revision=document.revision, images=searched)
    new.is_finished, new.density, new.asymmetry = False, "", []
    study.readings.append(new)
    return new


def unjudged(reading: Reading, document: Document) -> list[str]:
    """Name the required marks that it says nothing of."""
    judged = {(each.sop_uid, each.finding) for each in reading.opinions}
    return [
        f"{document.images[sop_uid].label} {mark.name}"
        for sop_uid, image in document.result.images.items()
        for mark in image.required_marks
        if (sop_uid, mark.id) not in judged
    ]


def _carry_over(reading: Reading, document: Document, searched: list[str]) -> None:
    """A verdict follows its mark. A lesion whose mark is gone becomes one that was missed."""
    for opinion in [each for each in reading.opinions if each.finding]:
        mark = _mark_at(opinion, document)
        opinion.finding = mark.id if mark else None
        if mark is None and opinion.say is Say.AGREE:
            opinion.say = Say.MISSED
        elif mark is None:
            reading.opinions.remove(opinion)
    has_seen_all = set(searched) <= set(reading.images)
    reading.is_finished &= has_seen_all and not unjudged(reading, document)
    reading.revision, reading.images, reading.asymmetry = document.revision, searched, []


def _mark_at(opinion: Opinion, document: Document) -> Finding | None:
    image, box = document.result.images.get(opinion.sop_uid), Box(*opinion.box)
    alike = (each for each in (image.marks if image else ()) if each.kind == opinion.kind)
    return next((each for each in alike if box.contains(each.geometry.centre)), None)
