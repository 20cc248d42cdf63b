"""From many images to a noise profile for each device among them."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from node import durable
from node.config.root import Config
from node.imaging.acquisition import Acquisition
from node.intake.eligibility import Policy
from node.reports.noise_pictures import profile_picture
from node.work import tasks
from node.work.offline.batch import run_on_images
from node.work.offline.mapping import Progress
from node.work.tasks import ImageReport
from node.work.workers import Workers
from processing.records import NoiseModel
from processing.settings import DeviceProfile
from processing.uncertainty.profiles import merge_curves


@dataclass(frozen=True)
class Calibrated:
    """One device's images, and their profile if they are enough."""

    device: str
    models: Sequence[NoiseModel]
    profile: DeviceProfile | None

    @property
    def stem(self) -> str:
        """Its files' name, which is the same each time."""
        words = "-".join(re.findall("[a-z0-9]+", self.device.lower()))[:80]
        return f"{words}-{hashlib.sha256(self.device.encode()).hexdigest()[:6]}"


def calibrate_devices(
    paths: Iterable[Path], config: Config, out: Path, progress: Progress
) -> tuple[list[Calibrated], Counter[str]]:
    """Write each device's profile and its plot. Also return why files were left out."""

    def task(workers: Workers, file: Path, taken: Acquisition) -> ImageReport:
        return workers.report(tasks.measure_noise, file, taken, config.analysis)

    policy = Policy.for_files(config.studies.synthetic_descriptions)
    images, left_out = run_on_images(paths, policy, config, task, progress)
    by_device = defaultdict(list)
    for each in images:
        if noise := each.report.result.noise:
            by_device[each.acquisition.device].append(noise)
    found = [Calibrated(x, own, merge_curves(x, own)) for x, own in sorted(by_device.items())]
    for device in found:
        if profile := device.profile:
            durable.write(out / f"{device.stem}.json", profile.model_dump_json(indent=1).encode())
            durable.write(out / f"{device.stem}.png", profile_picture(profile, device.models))
    return found, left_out
