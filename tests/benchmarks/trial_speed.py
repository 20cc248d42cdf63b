"""Times one trial of a whole image, all of its numbers, in the fast and the reference mode.

MAMMOCAD_DATA=... python -m tests.benchmarks.trial_speed
"""

import time

import numpy as np

from processing.examination import Examination
from processing.pipeline import configured_stages
from processing.settings import AnalysisSettings, UncertaintySettings
from tests.benchmarks.speed.studies import full_size
from tests.support.exposures import in_parallel, one_image_a_patient, read_upright
from tests.support.images import upright


def seconds_a_trial(image, mode):
    """From the difference of two runs, so that what is done once does not count."""

    def seconds(trials):
        uncertainty = UncertaintySettings(mode=mode, most_trials=trials)
        settings = AnalysisSettings(trials=trials, uncertainty=uncertainty)
        seen = Examination(image, settings, configured_stages(settings))
        engines, start = list(map(seen.engine, seen.subjects())), time.process_time()
        assert all(len(each.combined) == trials for each in engines)
        return time.process_time() - start

    more = 16 if mode == "fast" else 4
    return (seconds(2 + more) - seconds(2)) / more


def both(path, is_enlarged):
    image = (
        upright(full_size(path, np.random.default_rng(0))) if is_enlarged else read_upright(path)
    )
    return [seconds_a_trial(image, mode) for mode in ("fast", "reference")]


def main():
    for title, is_enlarged in (("as they are", False), ("at 3328 x 4096", True)):
        times = in_parallel(both, [(path, is_enlarged) for path in one_image_a_patient()[::3]])
        fast, reference = np.mean(times, axis=0)
        print(
            f"{len(times)} images {title}: {fast:.3f} s against {reference:.2f} s, "
            f"{fast / reference:.3f} of it"
        )


if __name__ == "__main__":
    main()
