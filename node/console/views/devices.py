"""Each device over time, so that a drifting detector or a new vendor shows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import func, select

from node.console.visit import Visit
from node.ledger.devices import GREY_LEVELS
from node.ledger.tables import DeviceWeek
from node.reports.assessment.record import RECORD_FILE, Counts
from processing.pipeline import all_algorithms
from processing.records import Algorithm

ASSESSMENTS = "assessments"
MOST_WEEKS, MOST_DEVICES = 52, 24
# Fewer images say more about the breasts than about the detector.
LEAST_IMAGES = 20


@dataclass(frozen=True)
class Week:
    """One device's images of one week."""

    monday: date
    images: int
    marks_per_image: float
    densities: list[int]
    """Images by category, a to d."""
    noise: list[float | None]
    """The mean standard deviation at each of the grey levels."""
    relative_noise: float | None
    """Over that of all its weeks."""


@dataclass(frozen=True)
class Assessed:
    """An assessment that had images of a device's make and model."""

    folder: str
    made_on: date
    images: int
    is_of_these_models: bool
    had_marks_in_view: bool


@dataclass(frozen=True)
class Device:
    """One detector with one kind of processing."""

    name: str
    noise: list[float | None]
    has_profile: bool
    assessments: list[Assessed]
    weeks: list[Week]

    @property
    def drift(self) -> float | None:
        """The relative noise of the latest week that has enough images."""
        sound = [each for each in self.weeks if each.images >= LEAST_IMAGES]
        return sound[-1].relative_noise if len(sound) > 1 else None


@dataclass(frozen=True)
class Devices:
    """The latest to be used come first."""

    grey_levels: tuple[float, ...]
    devices: list[Device]
    others: int


@dataclass(frozen=True)
class _Report:
    made_on: date
    counts: Counts
    algorithms: tuple[Algorithm, ...]


_REPORT = TypeAdapter(_Report)


def devices(visit: Visit) -> Devices:
    """Noise, marks and density by week, and whether the CAD was assessed on each device."""
    config, found = visit.site.config, []
    reports = dict(_reports(config.data_dir / ASSESSMENTS))
    profiled = {each.device for each in config.analysis.uncertainty.devices}
    models = [each.version for each in all_algorithms(config.analysis)]
    latest = select(DeviceWeek.device).group_by(DeviceWeek.device)
    with visit.ledger.reading() as session:
        names = session.scalars(latest.order_by(func.max(DeviceWeek.monday).desc())).all()
        for name in names[:MOST_DEVICES]:
            own = select(DeviceWeek).filter_by(device=name).order_by(DeviceWeek.monday.desc())
            rows = session.scalars(own.limit(MOST_WEEKS)).all()[::-1]
            noise, assessed = _mean_noise(rows), list(_assessed(rows[-1].model, reports, models))
            found.append(
                Device(name, noise, name in profiled, assessed, [_week(x, noise) for x in rows])
            )
    return Devices(GREY_LEVELS, found, len(names) - len(found))


def _week(row: DeviceWeek, usual: list[float | None]) -> Week:
    noise = _mean_noise([row])
    ratios = [own / other for own, other in zip(noise, usual, strict=True) if own and other]
    relative = median(ratios) if ratios else None
    return Week(row.monday, row.images, row.marks / row.images, row.densities, noise, relative)


def _mean_noise(rows: Sequence[DeviceWeek]) -> list[float | None]:
    sums = map(sum, zip(*(each.noise_sums for each in rows), strict=True))
    counts = map(sum, zip(*(each.noise_counts for each in rows), strict=True))
    return [total / count if count else None for total, count in zip(sums, counts, strict=True)]


def _reports(folder: Path) -> Iterator[tuple[str, _Report]]:
    for path in sorted(folder.glob(f"*/{RECORD_FILE}")):
        with suppress(OSError, ValidationError):  # then its devices show as not assessed
            yield path.parent.name, _REPORT.validate_json(path.read_bytes())


def _assessed(model: str, reports: dict[str, _Report], models: list[str]) -> Iterator[Assessed]:
    for folder, report in reports.items():
        if model and (images := report.counts.devices.get(model)):
            is_same = [each.version for each in report.algorithms] == models
            yield Assessed(
                folder, report.made_on, images, is_same, bool(report.counts.with_marks_in_view)
            )
