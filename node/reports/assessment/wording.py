"""An assessment's figures in words, the same on the page and in the terminal."""

import json
from collections.abc import Iterator

from node.reports.assessment.record import Assessment, Comparison
from node.results.vocabulary import KINDS
from node.results.wording import counted
from processing.assessment.comparison import Difference
from processing.assessment.detection import OperatingPoint
from processing.assessment.discrimination import MALIGNANT, Roc
from processing.assessment.malignancy import Reliability, SiteFit
from processing.assessment.overlap import PartAgreement
from processing.assessment.pairs import PairPerformance
from processing.assessment.performance import KindPerformance
from processing.assessment.resampling import Estimate
from processing.quantities import Interval

ABSENT = "\N{EN DASH}"
PARTS = {"breast": "breast region", "pectoral": "pectoral muscle", "dense": "dense area"}


def figure(value: float | None, form: str = ".2f") -> str:
    """Return a number, or a dash where the cases do not determine it."""
    return ABSENT if value is None else format(value, form)


def interval(ends: Interval | None, form: str = ".2f") -> str:
    """Return "0.81 to 0.95", or a dash."""
    return f"{ends[0]:{form}} to {ends[1]:{form}}" if ends else ABSENT


def with_sampling(estimate: Estimate, form: str = ".2f") -> str:
    """Return a figure with its sampling interval in brackets, if it has one."""
    brackets = f" ({interval(estimate.sampling, form)})" if estimate.sampling else ""
    return figure(estimate.value, form) + brackets


def question(roc: Roc) -> str:
    """Say what an ROC tells apart."""
    if roc.level == "lesion":
        return (
            "Malignant against benign lesions"
            if roc.outcome == MALIGNANT
            else f"{KINDS[roc.outcome].plural.capitalize()} against false marks"
        )
    units = {"image": "Images", "breast": "Breasts", "study": "Studies"}[roc.level]
    return f"{units} with {'malignancy' if roc.outcome == MALIGNANT else 'a ' + roc.outcome}"


def on_roc(point: OperatingPoint) -> str:
    """Return what a threshold gives on the ROC that it was chosen from, if any."""
    return "sensitivity {:.2f}, specificity {:.2f}".format(*point.on_roc) if point.on_roc else ""


def setting(kind: str, point: OperatingPoint) -> str:
    """Return an operating point as lines for the node's configuration."""
    return f"[analysis.{KINDS[kind].plural}]\nthreshold = {point.threshold:g}"


def site_text(site: SiteFit) -> str:
    """Say what a site's calibration rests on."""
    brier = _brier(site.reliability)
    return f"Probability of cancer, fitted to {site.marks} marks; cross-validated {brier}"


def site_setting(site: SiteFit) -> str:
    """Return a site's calibration as lines for the node's configuration."""
    lines = (f"{name} = {json.dumps(value)}" for name, value in site.calibration)
    return "\n".join(["[analysis.masses.calibration]", *lines])


def changed(comparison: Comparison) -> list[Difference]:
    """Leave out the figures that are the same on every resample."""
    gaps = ((each, each.second_minus_first) for each in comparison.differences)
    return [each for each, gap in gaps if gap.value or gap.sampling]


def differences(comparison: Comparison) -> list[str]:
    """Return each figure under the other configuration, and its paired difference."""
    return [
        f"{each.figure}: {figure(each.second)}, {with_sampling(each.second_minus_first, '+.2f')}"
        for each in changed(comparison)
    ] or ["no figure changes"]


def overlap_text(agreement: PartAgreement) -> str:
    """Say how well one part is outlined."""
    return (
        f"The {PARTS[agreement.part]} has a Dice coefficient of "
        f"{with_sampling(agreement.dice, '.3f')} on {counted(len(agreement.images), 'image')}; its "
        f"boundary is a mean {with_sampling(agreement.mean_distance_mm, '.1f')} mm off."
    )


def warnings(assessment: Assessment) -> Iterator[str]:
    """Say why the figures may mislead."""
    for use, count in assessment.seen_by_models.items():
        yield (
            f"{count} of these images, or others of the same patients, served to {use}. "
            "The figures are not an independent test."
        )
    counts = assessment.counts
    if counts.with_marks_in_view:
        yield (
            f"The labels of {counted(counts.with_marks_in_view, 'image')} were made with the CAD's "
            "marks in view. Readers tend to follow marks, so the figures flatter it."
        )
    for limit, count in counts.limits.items():
        yield f"On {counted(count, 'image')}: {limit}."
    if counts.repeated:
        yield f"Images counted although they repeat another's pixels: {counts.repeated}."
    if counts.outvoted_marks:
        yield f"Readers' marks that were outvoted, and left out: {counts.outvoted_marks}."
    for kind, each in assessment.performance.kinds.items():
        if each.froc.configured.images and not each.marking.images_without_lesion:
            yield f"No image is known to have no {kind}; false marks may differ on such images."


def findings(assessment: Assessment) -> Iterator[str]:
    """Give the main results in plain sentences; brackets hold 95% sampling intervals."""
    performance = assessment.performance
    for kind, each in performance.kinds.items():
        yield from _kind_findings(KINDS[kind].plural, each)
        yield from _character_findings(KINDS[kind].plural, each)
    if (matched := assessment.masses.matching).pairs:
        yield (
            f"Of the masses matched across two views ({matched.pairs}), {matched.both_true} have "
            f"both marks on a lesion, and {matched.one_true} only one."
        )
    for outcome in (*performance.kinds, MALIGNANT):
        by_level = {roc.level: roc for roc in performance.rocs if roc.outcome == outcome}
        per_breast = by_level.get("breast") if outcome == MALIGNANT else None
        if roc := per_breast or by_level.get("image"):
            area = with_sampling(roc.area)
            yield f"{question(roc)} are told from the others with an ROC area of {area}."
    yield from _tissue_findings(assessment)
    if assessment.asymmetry:
        yield from _asymmetry_findings(assessment.asymmetry, assessment.settings.asymmetry.method)
    if unsearched := performance.images_with_unsearched_kinds:
        listed = ", ".join(
            f"{kind} ({counted(count, 'image')})" for kind, count in unsearched.items()
        )
        yield f"The CAD does not search for these other findings in the truth: {listed}."


def _kind_findings(plural: str, performance: KindPerformance) -> Iterator[str]:
    point, burden = performance.froc.configured, performance.burden
    if point.lesions:
        yield f"As configured, the CAD marks {_share_found(point)} {plural}."
    if performance.malignant_froc:
        yield f"It marks {_share_found(performance.malignant_froc.configured)} malignant {plural}."
    if point.images:
        per_image = with_sampling(point.false_marks_per_image)
        per_study = f", or {with_sampling(burden.false_marks_per_study)} per study"
        rates = f"{per_image} false marks per image{per_study if burden.studies else ''}"
        yield f"The search for {plural} makes {rates}."
    if burden.normal_studies:
        share = with_sampling(burden.normal_studies_without_mark, ".0%")
        yield f"Of the normal studies ({burden.normal_studies}), {share} get no mark for {plural}."
    marking = performance.marking
    if marking.images_with_lesion and performance.images_left_out:
        share = with_sampling(marking.share_marked, ".0%")
        yield f"Of the images with {plural} ({marking.images_with_lesion}), {share} get a mark."
    if marking.images_without_lesion:
        yield (
            f"Images without {plural} ({marking.images_without_lesion}) get "
            f"{with_sampling(marking.marks_per_image_without)} such marks each."
        )
    if marking.benign_images:
        yield (
            f"Images of BI-RADS 1 or 2 without {plural} ({marking.benign_images}) get "
            f"{with_sampling(marking.marks_per_benign_image)} such marks each."
        )


def _character_findings(plural: str, performance: KindPerformance) -> Iterator[str]:
    if outlines := performance.outlines:
        yield (
            f"On the traced {plural} that it finds ({outlines.found}; {outlines.missed} missed), "
            f"the outline has a Dice coefficient of {with_sampling(outlines.dice)}, and a disc of "
            f"its size {with_sampling(outlines.disc_dice)}."
        )
    if known := performance.malignancy:
        yield (
            f"Among the {plural} that it finds ({known.roc.positives + known.roc.negatives}; "
            f"{known.missed} missed, {known.missed_malignant} of them malignant), suspicion tells "
            f"the malignant ones with an ROC area of {with_sampling(known.roc.area)}, and size "
            f"alone with {with_sampling(known.size_area)}; {_brier(known.reliability)}."
        )
    for each in performance.terms:
        yield (
            f"It names a {each.name} for {each.named} of {each.lesions} described {plural}; "
            f"{each.agreeing} agree with the reader, as the commonest term would "
            f"for {each.agreeing_by_commonest}."
        )


def _brier(reliability: Reliability) -> str:
    return (
        f"Brier score {with_sampling(reliability.brier, '.3f')}, "
        f"against {reliability.brier_of_prevalence:.3f} for the prevalence alone"
    )


def _tissue_findings(assessment: Assessment) -> Iterator[str]:
    yield from map(overlap_text, assessment.anatomy)
    for level in assessment.density:
        if level.level == "breast" and level.kappa.value is not None:
            refitted = f"; refitted in {level.folds} folds, {with_sampling(level.refitted_kappa)}"
            yield (
                "Each breast's density category agrees with the truth's with a linearly weighted "
                f"kappa of {with_sampling(level.kappa)}{refitted if level.folds else ''}."
            )


def _asymmetry_findings(performance: PairPerformance, method: str) -> Iterator[str]:
    calls = performance.calls
    for each in performance.refitted:
        if each.name == method:
            yield (
                f"Refitted in {each.folds} folds, the degree tells asymmetric from normal pairs "
                f"with an ROC area of {with_sampling(each.area)}; "
                f"permutation p = {each.permutation_p:g}."
            )
    counts = {
        "asymmetric pairs": (calls.asymmetric_called, performance.asymmetric),
        "normal pairs": (calls.normal_called, performance.normal),
        "studies of BI-RADS 1 or 2": (calls.benign_studies_called, calls.benign_studies),
    }
    if shares := [f"{n} of {total} {name}" for name, (n, total) in counts.items() if total]:
        yield f"As configured, an asymmetry is called in {', '.join(shares)}."


def _share_found(point: OperatingPoint) -> str:
    return f"{with_sampling(point.sensitivity, '.0%')} of the {point.lesions}"
