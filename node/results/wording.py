"""What a result says in words, the same in reports, on pictures and in the terminal."""

from collections import Counter

from node.results.document import Document
from node.results.vocabulary import CATEGORIES, DESCRIPTORS, KINDS, NEVER_SEARCHED, QUANTITIES
from processing.quantities import CANCER_PROBABILITY, SCORE, Quantity
from processing.records import BOTH, Asymmetry, Density, Finding, ImageResult, Outcome, Pair, Status
from processing.views import SIDE_NAMES

LIMITS = f"Not searched for: {', '.join(NEVER_SEARCHED)}."
BORDERLINE = "borderline"
_SOURCES = {"noise": "under noise alone", "density": "with the density one category off"}


def quantity_text(quantity: Quantity) -> str:
    """Return, for example, "diameter 14.2 mm (13.5 to 15.0)"."""
    measure, spread = QUANTITIES[quantity.name], quantity.uncertainty
    form = f".{measure.decimals}f"
    interval = f" ({spread.low:{form}} to {spread.high:{form}})" if spread else ""
    unit = "" if quantity.unit == "1" else f" {quantity.unit}"
    return f"{measure.word} {quantity.estimate:{form}}{unit}{interval}"


def heading(quantity: Quantity) -> str:
    """Return the title of a number's column or axis."""
    return QUANTITIES[quantity.name].word + f", {quantity.unit}" * (quantity.unit != "1")


def figure(value: float, quantity: Quantity, more_decimals: int = 0) -> str:
    """Return a value with the decimals of its quantity."""
    return f"{value:.{QUANTITIES[quantity.name].decimals + more_decimals}f}"


def mark_label(finding: Finding) -> str:
    """Return what is written beside a mark."""
    return finding.name + f", {BORDERLINE}" * finding.is_borderline


def finding_text(finding: Finding) -> str:
    """Return a finding's name, main numbers and position."""
    numbers = ", ".join(quantity_text(q) for q in finding.quantities if QUANTITIES[q.name].is_brief)
    looks = ", ".join(
        f"{finding.categories[x]} {x}" for x in DESCRIPTORS if x in finding.categories
    )
    return "; ".join(
        filter(None, [f"{mark_label(finding)}: {numbers}", looks, position_text(finding)])
    )


def explained_text(finding: Finding) -> str:
    """Return the same with its explanation."""
    return "; ".join([finding_text(finding), *finding.explanation])


def position_text(finding: Finding) -> str:
    """Return, for example, "left, upper outer, 2 o'clock, middle third"."""
    return ", ".join(finding.categories[name] for name in CATEGORIES if name in finding.categories)


def limit_text(outcome: Outcome) -> str:
    """Say why a search was limited, left out or in vain."""
    extent = "LIMITED search" if outcome.status is Status.DONE else "NOT ANALYSED"
    return f"{extent} for {KINDS[outcome.kind].plural}: {outcome.reason}"


def density_text(density: Density) -> str:
    """Return the category with every category's probability, and the dense area."""
    chances = ", ".join(f"{name} {chance:.2f}" for name, chance in density.probabilities.items())
    return f"{_category(density)} (probability {chances}), {quantity_text(density.percent)}"


def density_lines(document: Document) -> list[str]:
    """Return each breast's density, and the study's."""
    lines = []
    for each in document.result.compositions:
        title = f"Density, {SIDE_NAMES.get(each.side, 'study')}"
        if not each.density:
            lines.append(f"{title}: {_not_assessed(each.outcome)}")
        elif each.side == BOTH:
            graded = [x for x in document.result.compositions if x.density and x.side != BOTH]
            basis = "denser breast" if len(graded) > 1 else "one breast assessed"
            lines.append(f"{title}: {_category(each.density)}, as in the {basis}")
        else:
            lines.append(f"{title}: {density_text(each.density)}")
    return lines


def asymmetry_lines(document: Document, pair: Pair) -> list[str]:
    """Return a pair's degree and verdict, and then what each of two sources does to it."""
    title, found = f"Asymmetry, {pair.view}", pair.asymmetry
    if not found:
        return [f"{title}: {_not_assessed(pair.outcome)}"]
    labels = " against ".join(document.images[each].label for each in pair.images.values())
    profile = f", profile {found.profile}" if found.profile else ""
    details = [
        f"{labels}, at the {found.density_source}'s density {found.density_category}{profile}"
    ]
    details += [
        f"{_SOURCES[source]} {low:.2f} to {high:.2f}"
        for source, (low, high) in found.intervals.items()
    ]
    return [
        f"{title}{f', {BORDERLINE}' * found.degree.is_borderline}: "
        f"{quantity_text(found.degree)} {_verdict(document, pair, found)}",
        "; ".join(details),
    ]


def suspicion_lines(document: Document) -> list[str]:
    """Return each breast's score."""
    return [
        f"{SIDE_NAMES[each.side].capitalize()} breast: "
        + (quantity_text(each.score) if each.score else "NOT ANALYSED")
        + ", INCOMPLETE" * bool(each.score and not each.is_complete)
        for each in document.result.breasts
    ]


def study_lines(document: Document) -> list[str]:
    """Return suspicion, density and asymmetry."""
    pairs = [". ".join(asymmetry_lines(document, pair)) for pair in document.result.pairs]
    return suspicion_lines(document) + density_lines(document) + pairs


def image_lines(image: ImageResult) -> list[str]:
    """Return what was found in one image. A failure never reads as "no marks"."""
    lines = [finding_text(mark) for mark in image.required_marks]
    if not lines and not image.failures:
        done = [KINDS[each.kind].plural for each in image.outcomes if each.status is Status.DONE]
        lines.append("no marks" + f" for {' or '.join(done)}" * (len(done) < len(image.outcomes)))
    return caveats(image) + lines


def explanation_lines(image: ImageResult) -> list[str]:
    """Return what more is said of the marks."""
    explained = (each for each in image.required_marks if each.explanation)
    return _near_misses(image) + [f"{x.name}: {'; '.join(x.explanation)}" for x in explained]


def gaps(document: Document, besides_uid: str = "") -> list[str]:
    """Name everything that was not analysed, or not fully, a line for each reason."""
    labels: dict[str, list[str]] = {}
    for sop_uid, image in document.result.images.items():
        for caveat in caveats(image) if sop_uid != besides_uid else ():
            labels.setdefault(caveat, []).append(document.images[sop_uid].label)
    lines = [f"{', '.join(own)}: {caveat}" for caveat, own in labels.items()]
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
    kinds = {algorithm.kind for algorithm in result.algorithms}
    count = sum(mark.kind in kinds for image in searched for mark in image.required_marks)
    done = Counter(o.kind for image in searched for o in image.outcomes if o.status is Status.DONE)
    sought = " and ".join(
        KINDS[kind].plural + f" ({images} only)" * (images < len(searched))
        for kind, images in done.items()
    )
    sentence = (
        f"{counted(count, 'mark') if count else 'No marks'} in {counted(len(searched), 'image')} "
        f"searched for {sought}. Study {quantity_text(result.score)}."
    )
    if any(mark.kind not in kinds for image in searched for mark in image.required_marks):
        sentence += " An asymmetry is marked."
    what = "an image" if any(image.failures for image in result.images.values()) else "an analysis"
    return sentence if result.is_complete else f"INCOMPLETE: {what} failed. {sentence}"


def method(document: Document) -> str:
    """Say what the numbers and their intervals mean."""
    settings = document.settings
    meaning = (
        "Certainty is the chance that a mark is a lesion of its kind, not of cancer. "
        "Suspicion and degrees rank from 0 to 1, and are not probabilities of cancer."
    )
    marks = (mark for image in document.result.images.values() for mark in image.marks)
    if any(CANCER_PROBABILITY in mark.estimates for mark in marks):
        meaning += " The probability of cancer is this site's own, for its mix of cases."
    if not settings.trials:
        return f"{meaning} Uncertainty was not evaluated."
    return (
        f"{meaning} Brackets: {settings.coverage * 100:g}% intervals of how far a number moves "
        "with noise, positioning, scale, window and model. They are not the chance that the CAD is "
        f"right, and a true size can lie outside. {BORDERLINE.capitalize()}: the interval "
        "straddles a threshold."
    )


def summary(document: Document) -> list[str]:
    """Return all that a reader must know beside the marks."""
    results = [headline(document), *gaps(document), *study_lines(document)]
    return [document.notice, *results, LIMITS, method(document)]


def counted(count: int, noun: str) -> str:
    """Return "1 image" or "2 images"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _category(density: Density) -> str:
    return density.category + f", {BORDERLINE}" * density.grade.is_borderline


def caveats(image: ImageResult) -> list[str]:
    """Return what was not searched in one image, or not in full."""
    failures = [limit_text(each) for each in image.outcomes if each.reason]
    if image.anatomy_failure:
        failures.append(f"NOT ANALYSED for anatomy and density: {image.anatomy_failure}")
    return failures + list(image.notes)


def _verdict(document: Document, pair: Pair, found: Asymmetry) -> str:
    threshold = f"the threshold {found.degree.threshold:g}"
    if not found.reaches_threshold:
        return f"is below {threshold}"
    if not found.denser_side:
        return f"reaches {threshold}, but neither side has more tissue"
    if not found.is_called:
        side = SIDE_NAMES[found.denser_side]
        return f"reaches {threshold} for the {side}, but the other view does not confirm it"
    image = document.result.images[pair.images[found.denser_side]]
    [mark] = (each for each in image.marks if each.kind == pair.outcome.kind)
    is_alone = sum(bool(each.asymmetry) for each in document.result.pairs) == 1
    place = ", ".join([position_text(mark), *mark.explanation])
    return f"reaches {threshold}{' in the only view' * is_alone}; more tissue: {place}"


def _not_assessed(outcome: Outcome) -> str:
    words = "NOT ASSESSED" if outcome.status is Status.FAILED else "not assessed"
    return f"{words} ({outcome.reason})"


def _near_misses(image: ImageResult) -> list[str]:
    """Name the lesions' optional marks that could as well have been required."""
    named = ", ".join(
        f"{each.name} ({position_text(each)})".removesuffix(" ()")
        for each in image.marks
        if each.is_borderline and not each.is_required and SCORE in each.estimates
    )
    return [f"{BORDERLINE}, below the threshold and not drawn: {named}"] if named else []
