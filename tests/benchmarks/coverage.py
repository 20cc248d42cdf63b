"""Simulates repeated exposures, and counts how often a noise interval holds their mean.

MAMMOCAD_DATA=... python -m tests.benchmarks.coverage [--paper]

The truth is one denoised INbreast image for each patient. The product sees only its exposure by a
detector for tests. Of its trials, those of the noise alone are run.
"""

import sys
from collections import defaultdict
from dataclasses import replace

from processing.anatomy.model import shipped_model
from processing.assessment.repeats import agreements, repeated_numbers
from processing.calcifications.wavelets import Decomposition
from processing.examination import Examination
from processing.pipeline import configured_stages
from processing.quantities import COMBINED, NOISE
from processing.records import Finding, ImageResult
from processing.settings import AnalysisSettings, UncertaintySettings
from processing.uncertainty.budget import with_samples
from processing.uncertainty.intervals import shortest_interval
from processing.uncertainty.sources import IMAGE_NOISE
from tests.support.exposures import (
    ALL_NOISE,
    CORRELATED,
    HEADLINE,
    in_parallel,
    one_image_a_patient,
    read_upright,
)

PATIENTS, EXPOSURES, COVERAGE = 24, 10, 0.9
DEFAULT = AnalysisSettings()
# Each of the paper's trials is a whole analysis, so only the first exposure gets any.
PAPER = AnalysisSettings(trials=30, uncertainty=UncertaintySettings(mode="paper"))


def denoised(mammogram):
    noise = Examination(mammogram, DEFAULT).noise
    pixels = Decomposition(mammogram.pixels, mammogram.spacing_mm[0], noise).denoised
    return replace(mammogram, pixels=pixels * (mammogram.pixels > 0))


def by_the_product(engine):
    return _sampled(engine.quantities, engine.alone(IMAGE_NOISE)[NOISE])


def by_the_paper(engine):
    """The shortest interval of the trials as they come."""
    trials = replace(engine, is_prominent=True).alone(ALL_NOISE)[NOISE]
    for each in _sampled(engine.quantities, trials):
        ends = each.uncertainty and shortest_interval(each.values(NOISE), COVERAGE)
        yield replace(each, uncertainty=ends and replace(each.uncertainty, under_noise=ends))


def _sampled(quantities, trials):
    for quantity in quantities:
        values = tuple(each.values.get(quantity.name) for each in trials)
        yield with_samples(quantity, {COMBINED: values, NOISE: values}, [IMAGE_NOISE], COVERAGE)


def examined(mammogram, settings, evaluated):
    image = Examination(mammogram, settings, configured_stages(settings))
    findings, density = [], None
    for subject in image.subjects():
        quantities = tuple(evaluated(image.engine(subject)))
        if not subject.geometry:
            density = shipped_model().scale.density(*quantities)
        elif subject.quantities[0].estimate >= subject.weakest_score:
            point = int(not subject.is_prominent)
            findings.append(Finding(subject.id, subject.kind, subject.geometry, quantities, point))
    return ImageResult((), tuple(findings), density=density)


def series_of(number, path, is_papers):
    truth = denoised(read_upright(path))
    first, *others = (CORRELATED.exposed(truth, [number, seed]) for seed in range(EXPOSURES))
    if not is_papers:
        return [examined(each, DEFAULT, by_the_product) for each in (first, *others)]
    plain = [examined(each, DEFAULT, lambda engine: engine.quantities) for each in others]
    return [examined(first, PAPER, by_the_paper), *plain]


def main():
    paths = one_image_a_patient()[:PATIENTS]
    series = in_parallel(series_of, [(*each, "--paper" in sys.argv) for each in enumerate(paths)])
    numbers = [each for number, x in enumerate(series) for each in repeated_numbers(number, x)]
    groups = defaultdict(list)
    for each in (each for each in numbers if each.quantity in HEADLINE):
        what = HEADLINE[each.quantity]
        groups[what].append(replace(each, kind="all", quantity=what))
        if each.kind != "density":
            kind = "required" if each.is_required else "optional"
            groups[what].append(replace(each, kind=kind, quantity=what))
    print(f"{len({x.series for x in numbers if x.kind != 'density'})} patients have findings")
    pooled = [each for group in groups.values() for each in group]
    for x in agreements(numbers + pooled, COVERAGE):
        print(
            f"{x.kind} {x.quantity}: {x.findings} findings, {x.intervals} intervals, "
            f"{x.covered_share:.1%} hold the mean ({x.expected_share:.1%} should); "
            f"observed over stated {x.observed_over_noise}"
        )


if __name__ == "__main__":
    main()
