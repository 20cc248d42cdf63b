"""From repeated exposures of some objects to the check of the stated uncertainty."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from node import RESEARCH_NOTICE, durable
from node.config.root import Config
from node.datasets.tables import write_table
from node.errors import InputError
from node.imaging.acquisition import Acquisition
from node.intake.eligibility import QUALITY_CONTROL, SPECIMEN, Policy
from node.reports.noise_pictures import repeats_picture
from node.work.offline.batch import run_on_images
from node.work.offline.mapping import Progress
from node.work.tasks import ImageReport, software_versions
from node.work.workers import Workers
from processing.assessment.repeats import (
    LEAST_EXPOSURES,
    Agreement,
    Repeated,
    agreements,
    repeated_numbers,
)
from processing.settings import AnalysisSettings

STEM = "repeats"


@dataclass(frozen=True, kw_only=True)
class Repeats:
    """The content of `repeats.json`. It names no patient and no file."""

    format_version: Literal[1] = 1
    notice: str = RESEARCH_NOTICE
    versions: Mapping[str, str]
    settings: AnalysisSettings
    series: tuple[str, ...]
    """The view, the device and the number of exposures of each."""
    left_out: Mapping[str, int]
    agreements: tuple[Agreement, ...]
    numbers: tuple[Repeated, ...]


def assess_repeats(
    folder: Path, policy: Policy, config: Config, out: Path, progress: Progress
) -> Repeats:
    """Take the images of one Patient ID, side, view and device as a series, and write the check."""
    if not config.analysis.trials:
        raise InputError("--repeats checks the stated uncertainty, so it needs trials")

    def task(workers: Workers, file: Path, taken: Acquisition) -> ImageReport:
        return workers.analyse(file, taken, config.analysis, with_picture=False)

    images, left_out = run_on_images([folder], policy, config, task, progress)
    for reason in {QUALITY_CONTROL, SPECIMEN} & left_out.keys():
        left_out[f"{reason}, which --include-qc lets in"] = left_out.pop(reason)
    groups = defaultdict(list)
    for each in images:
        name = f"{each.acquisition.label}, {each.acquisition.device}"
        groups[name, each.patient.id].append(each.report.result)
    series = [(key[0], x) for key, x in sorted(groups.items()) if len(x) >= LEAST_EXPOSURES]
    alone = f"fewer than {LEAST_EXPOSURES} exposures share its Patient ID, side, view and device"
    left_out[alone] += len(images) - sum(len(each) for _, each in series)
    if not series:
        raise InputError(
            f"there is no series of repeats: {'; '.join(+left_out) or 'no image was found'}"
        )
    numbers = [x for n, (_, each) in enumerate(series, 1) for x in repeated_numbers(n, each)]
    if not numbers:
        raise InputError("nothing to compare: no mark and no density recurs in half of a series")
    found = Repeats(
        versions=software_versions(),
        settings=config.analysis,
        series=tuple(f"{name}: {len(each)} exposures" for name, each in series),
        left_out=dict(+left_out),
        agreements=tuple(agreements(numbers, config.analysis.coverage)),
        numbers=tuple(numbers),
    )
    durable.write(out / f"{STEM}.json", TypeAdapter(Repeats).dump_json(found, indent=1))
    write_table(out / f"{STEM}.csv", [asdict(each) for each in numbers])
    durable.write(out / f"{STEM}.png", repeats_picture(numbers))
    return found
