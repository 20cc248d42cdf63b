"""Running one task on each image under some paths, whatever its study."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from node.config.root import Config
from node.imaging.acquisition import Acquisition
from node.intake.description import Patient
from node.intake.eligibility import Policy
from node.work.offline.files import take_inventory
from node.work.offline.mapping import Progress, mapped, threads_for
from node.work.tasks import ImageReport
from node.work.workers import Workers

type Task = Callable[[Workers, Path, Acquisition], ImageReport]


@dataclass(frozen=True)
class Done:
    """An image that the task succeeded on."""

    patient: Patient
    acquisition: Acquisition
    report: ImageReport


def run_on_images(
    paths: Iterable[Path], policy: Policy, config: Config, task: Task, progress: Progress
) -> tuple[list[Done], Counter[str]]:
    """Return the results in the order of their pixels' digests, and why files are left out.

    An image that repeats another's pixels is left out: it would pass for perfect agreement.
    """
    inventory = take_inventory(paths, policy)
    left_out = Counter(inventory.unreadable)
    files = [each for study in inventory.studies.values() for each in study]
    left_out.update(x.description.exclusion.reason for x in files if x.description.exclusion)
    images = [
        (each.path, each.description.patient, taken)
        for each in files
        if not each.description.exclusion and (taken := each.description.acquisition)
    ]
    with threads_for(workers := Workers.of(config)) as threads:
        reports = mapped(
            threads, lambda x: task(workers, x[0], x[2]), images, progress, "Analysing"
        )
    done: dict[str, Done] = {}
    for (_, patient, taken), report in zip(images, reports, strict=True):
        if failures := report.result.failures:
            left_out[failures[0].reason] += 1
        elif report.pixel_digest in done:
            left_out["the same pixels as another image"] += 1
        else:
            done[report.pixel_digest] = Done(patient, taken, report)
    return [done[digest] for digest in sorted(done)], left_out
