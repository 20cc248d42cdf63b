"""Compares the fast mode's standard uncertainties and time with the reference mode's.

MAMMOCAD_DATA=... python -m tests.benchmarks.fast_against_reference [--noise]

With `--noise`, the trials have that source alone; otherwise all at once.
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from processing.examination import Examination
from processing.pipeline import configured_stages
from processing.quantities import NOISE, SCORE
from processing.settings import AnalysisSettings, UncertaintySettings
from processing.uncertainty.intervals import standard_uncertainty
from tests.support.exposures import (
    ALL_NOISE,
    HEADLINE,
    in_parallel,
    one_image_a_patient,
    read_upright,
)

TRIALS, IMAGES = 200, 6
# A whole analysis drops what is weaker than its last threshold, or than five others.
WEAKEST_SCORE = 1.0


def examination(path, mode):
    uncertainty = UncertaintySettings(mode=mode, most_trials=TRIALS)
    settings = AnalysisSettings(trials=TRIALS, uncertainty=uncertainty)
    return Examination(read_upright(path), settings, configured_stages(settings))


def is_compared(subject):
    return not subject.geometry or subject.quantities[0].estimate >= WEAKEST_SCORE


def count_findings(path):
    return sum(map(is_compared, examination(path, "fast").subjects()))


def uncertainties(path, mode, is_noise_alone):
    """By subject and quantity, and the seconds that a trial of the whole image takes."""
    image, found = examination(path, mode), {}
    subjects, start = image.subjects(), time.process_time()
    for subject in subjects:
        engine = replace(image.engine(subject), is_prominent=True)
        trials = engine.alone(ALL_NOISE)[NOISE] if is_noise_alone else engine.combined
        for each in subject.quantities if is_compared(subject) else ():
            values = [x.values[each.name] for x in trials if x.is_found or each.name == SCORE]
            found[subject.id, subject.kind, each.name] = standard_uncertainty(values, each.estimate)
    return found, (time.process_time() - start) / TRIALS


def main():
    paths = one_image_a_patient()
    counts = dict(zip(paths, in_parallel(count_findings, [[x] for x in paths]), strict=True))
    chosen = sorted(paths, key=lambda path: -counts[path])[:IMAGES]
    reference, fast = (
        in_parallel(uncertainties, [(path, mode, "--noise" in sys.argv) for path in chosen])
        for mode in ("reference", "fast")
    )
    ratios = defaultdict(list)
    for (own, _), (plain, _) in zip(fast, reference, strict=True):
        for key in (key for key in own if key[2] in HEADLINE and plain[key]):
            ratios[key[1:]].append(own[key] / plain[key])
    ratios["all", ""] = [ratio for each in ratios.values() for ratio in each]
    for (kind, name), each in ratios.items():
        apart = np.median(np.abs(np.subtract(each, 1)))
        print(f"{kind} {name}: {len(each)}, median ratio {np.median(each):.2f}, {apart:.0%} apart")
    quick, slow = (np.mean([seconds for _, seconds in side]) for side in (fast, reference))
    print(f"a trial of a whole image: {quick:.3f} s against {slow:.3f} s, {quick / slow:.3f} of it")


if __name__ == "__main__":
    main()
