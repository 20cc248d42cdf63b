"""What a result says in words, the same in reports, on pictures and in the terminal."""

from collections import Counter

from node.results.document import Document
from node.results.vocabulary import KINDS, NEVER_SEARCHED, QUANTITIES
from processing.records import Finding, ImageResult, Quantity

LIMITS = f"Not searched for: {', '.join(NEVER_SEARCHED)}."


def quantity_text(quantity: Quantity) -> str:
    """Return, for example, "diameter 14.2 mm (13.5 to 15.0)"."""
    measure, spread = QUANTITIES[quantity.name], quantity.uncertainty
    form = f".{measure.decimals}f"
    interval = f" ({spread.low:{form}} to {spread.high:{form}})" if spread else ""
    return f"{measure.word} {quantity.estimate:{form}} {quantity.unit}{interval}"


def finding_name(finding: Finding) -> str:
    """Return, for example, "mass 1"."""
    return finding.id.replace("-", " ")


def finding_text(finding: Finding) -> str:
    """Return a finding's name and numbers."""
    return f"{finding_name(finding)}: {', '.join(map(quantity_text, finding.quantities))}"


def image_lines(image: ImageResult) -> list[str]:
    """Return what was found in one image. A failure never reads as "no marks"."""
    lines = [finding_text(mark) for mark in image.required_marks]
    if not lines and not image.failures:
        lines.append("no marks")
    return lines + _caveats(image)


def gaps(document: Document, besides_uid: str = "") -> list[str]:
    """Name everything that was not analysed, or not fully, with the reason."""
    lines = [
        f"{document.images[sop_uid].label}: {caveat}"
        for sop_uid, image in document.result.images.items()
        if sop_uid != besides_uid
        for caveat in _caveats(image)
    ]
    return lines + set_aside_lines(document)


def set_aside_lines(document: Document) -> list[str]:
    """Name the objects that were set aside, a line for each reason."""
    lines = []
    by_reason: dict[str, Counter[str]] = {}
    for each in document.set_aside:
        by_reason.setdefault(each.reason, Counter())[each.label] += 1
    for reason, labels in by_reason.items():
        named = (label if count == 1 else f"{label} x {count}" for label, count in labels.items())
        lines.append(f"Not analysed ({reason}): {', '.join(named)}")
    return lines


def headline(document: Document) -> str:
    """Return the study's result in a sentence or two."""
    result = document.result
    if result.score is None:
        return "NOT ANALYSED: no image was searched, so there is no result."
    searched = [image for image in result.images.values() if image.was_searched]
    count = sum(len(image.required_marks) for image in searched)
    sought = " and ".join(KINDS[algorithm.kind].plural for algorithm in result.algorithms)
    sentence = (
        f"{counted(count, 'mark') if count else 'No marks'} in {counted(len(searched), 'image')} "
        f"searched for {sought}. Highest {quantity_text(result.score)}."
    )
    return sentence if result.is_complete else f"INCOMPLETE: an image failed. {sentence}"


def method(document: Document) -> str:
    """Say what the numbers and their intervals mean."""
    settings = document.settings
    meaning = "Certainty is the chance that a mark is a lesion of its kind, not of cancer."
    if not settings.trials:
        return f"{meaning} Uncertainty was not evaluated."
    return (
        f"{meaning} Brackets: shortest {settings.coverage * 100:g}% interval of {settings.trials} "
        "trials of image noise and model spread; the true size can lie well outside."
    )


def summary(document: Document) -> list[str]:
    """Return all that a reader must know beside the marks."""
    return [document.notice, headline(document), *gaps(document), LIMITS, method(document)]


def counted(count: int, noun: str) -> str:
    """Return "1 image" or "2 images"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _caveats(image: ImageResult) -> list[str]:
    failures = [f"NOT ANALYSED for {KINDS[f.kind].plural}: {f.reason}" for f in image.failures]
    return failures + list(image.notes)
