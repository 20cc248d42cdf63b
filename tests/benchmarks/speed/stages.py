"""Where one core's time goes."""

import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from statistics import fmean
from unittest.mock import patch

from node.cli.printing import print_table
from node.intake.eligibility import Policy
from node.intake.selection import select
from node.work import tasks
from node.work.offline.files import take_inventory
from node.work.pools import LocalPool
from processing import examination, pipeline
from processing.asymmetry.pair import PairAnalysis
from processing.calcifications.stage import ClusterStage
from processing.masses.stage import MassStage
from processing.settings import AnalysisSettings
from processing.uncertainty.engine import Engine
from processing.uncertainty.subjects import WindowTrials
from tests.benchmarks.speed.studies import in_jpeg_2000, renewed
from tests.benchmarks.speed.timing import summary

# A function's time is counted without that of any other here which it calls.
STAGES = {
    "Decode": [(tasks, "stored_values")],
    "Read, noise": [(tasks, "analyse_image"), (examination, "estimate_noise")],
    "Anatomy, asymmetry": [(pipeline, "analyse_image"), (PairAnalysis, "asymmetry")],
    "Masses": [(MassStage, "detect")],
    "Calcifications": [(ClusterStage, "detect")],
    "Draw, encode": [(tasks, "make_picture"), (tasks, "answer_study")],
    "Uncertainty": [(WindowTrials, "__call__"), (PairAnalysis, "_measure"), (Engine, "propagated")],
}


def clocked(function, stage, times):
    def timed(*arguments, **options):
        start, others = time.process_time(), times.total()
        try:
            return function(*arguments, **options)
        finally:
            times[stage] += time.process_time() - start - (times.total() - others)

    return timed


def core_seconds_by_stage(paths, settings):
    [(study_uid, files)] = take_inventory(paths, Policy(())).studies.items()
    images, times = {each.description.sop_uid: each for each in files}, Counter()
    with ExitStack() as stack:
        for stage, functions in STAGES.items():
            for owner, name in functions:
                timed = clocked(getattr(owner, name), stage, times)
                stack.enter_context(patch.object(owner, name, timed))
        reports = {
            key: tasks.analyse_image(x.path.read_bytes(), x.description.acquisition, settings)
            for key, x in images.items()
        }
        selection = select([each.description for each in files])
        headers, now = {key: x.header for key, x in images.items()}, datetime.now().astimezone()
        tasks.answer_study(tasks.StudyInput(study_uid, selection, reports, headers, settings, now))
    return times


def time_stages(studies, folder):
    pool, compressed = LocalPool(1), renewed(studies[0], folder, in_jpeg_2000)

    def timed(study, trials):
        task = partial(core_seconds_by_stage, study.paths, AnalysisSettings(trials=trials))
        return pool.attempt(task, 600)

    try:
        decoding = timed(compressed, 0)["Decode"]
        times = [timed(each, 64) for each in studies]
    finally:
        pool.stop()
    rows = [[stage, f"{fmean(each[stage] for each in times):.1f}"] for stage in STAGES]
    whole = [each.total() for each in times]
    print_table([["Core-seconds a study", "Mean"], *rows, ["All", f"{fmean(whole):.1f}"]])
    print(f"All: {summary(whole)}. Decoding a study from JPEG 2000: {decoding:.1f}")
