"""Holds the stated uncertainty against the spread over repeated exposures of one object."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from processing.anatomy.density import KIND as DENSITY
from processing.polygons import overlap
from processing.quantities import NOISE, Quantity
from processing.records import Finding, ImageResult
from processing.uncertainty.budget import DECIMALS

LEAST_EXPOSURES = 3


@dataclass(frozen=True)
class Followed:
    """A finding, or the density, in one series."""

    series: int
    name: str
    kind: str
    is_required: bool
    """In most of the exposures that show it."""
    exposures: int


@dataclass(frozen=True)
class Repeated(Followed):
    """One of its numbers."""

    quantity: str
    unit: str
    seen: int
    """In how many of the exposures."""
    mean: float
    observed: float
    """The standard deviation of its estimates."""
    stated_noise: float
    stated_random: float
    """Root mean squares of what each exposure stated: under noise, and under all that is random."""
    intervals: int
    covered: int
    """How many exposures state an interval under noise, and how many of those hold the mean."""


@dataclass(frozen=True)
class Agreement:
    """One quantity, over all findings of a kind."""

    kind: str
    quantity: str
    findings: int
    intervals: int
    covered_share: float
    expected_share: float
    """What right intervals would give: a mean lies nearer to its own exposures than to others."""
    observed_over_noise: float | None
    observed_over_random: float | None
    """Medians over the findings; None if nothing was stated to vary."""


def repeated_numbers(number: int, series: Sequence[ImageResult]) -> Iterator[Repeated]:
    """Follow each mark, and the density, through a series; leave out what is seen too seldom."""
    least, counts = max(LEAST_EXPOSURES, len(series) / 2), Counter[str]()
    for track in (each for each in _tracks(series) if len(each) >= least):
        counts[kind := track[0].kind] += 1
        is_required = 2 * sum(mark.is_required for mark in track) > len(track)
        subject = Followed(number, f"{kind} {counts[kind]}", kind, is_required, len(series))
        yield from _numbers(subject, [each for mark in track for each in mark.quantities])
    if len(densities := [each.density for each in series if each.density]) >= least:
        subject = Followed(number, DENSITY, DENSITY, False, len(series))
        yield from _numbers(subject, [x for each in densities for x in (each.percent, each.grade)])


def agreements(numbers: Sequence[Repeated], coverage: float) -> Iterator[Agreement]:
    """Sum up by kind and quantity."""
    groups = defaultdict(list)
    for each in numbers:
        groups[each.kind, each.quantity].append(each)
    for (kind, quantity), group in groups.items():
        intervals = sum(each.intervals for each in group)
        yield Agreement(
            kind=kind,
            quantity=quantity,
            findings=len(group),
            intervals=intervals,
            covered_share=round(sum(each.covered for each in group) / intervals, 3),
            expected_share=_expected_share(group, coverage),
            observed_over_noise=_median_ratio(group, [each.stated_noise for each in group]),
            observed_over_random=_median_ratio(group, [each.stated_random for each in group]),
        )


def _tracks(series: Sequence[ImageResult]) -> list[list[Finding]]:
    """A mark goes on the first track that it overlaps and that has none of its image yet."""
    tracks: list[list[Finding]] = []
    for image in series:
        free = list(tracks)
        for mark in image.marks:
            if track := next((each for each in free if _is_same(each[0], mark)), None):
                free = [each for each in free if each is not track]
                track.append(mark)
            else:
                tracks.append([mark])
    return tracks


def _is_same(first: Finding, second: Finding) -> bool:
    outlines = np.array(first.geometry.outline), np.array(second.geometry.outline)
    return first.kind == second.kind and overlap(*outlines)


def _numbers(subject: Followed, quantities: Sequence[Quantity]) -> Iterator[Repeated]:
    for name in dict.fromkeys(each.name for each in quantities):
        own = [each for each in quantities if each.name == name]
        stated = [x.uncertainty for x in own if x.uncertainty and x.uncertainty.under_noise]
        if len(own) < LEAST_EXPOSURES or not stated:
            continue
        estimates = [each.estimate for each in own]
        mean = round(float(np.mean(estimates)), DECIMALS)
        intervals = [each.under_noise for each in stated if each.under_noise]
        yield Repeated(
            **asdict(subject),
            quantity=name,
            unit=own[0].unit,
            seen=len(own),
            mean=mean,
            observed=round(float(np.std(estimates, ddof=1)), DECIMALS),
            stated_noise=_root_mean_square([each.share(NOISE).standard for each in stated]),
            stated_random=_root_mean_square([each.random for each in stated]),
            intervals=len(intervals),
            covered=sum(low <= mean <= high for low, high in intervals),
        )


def _root_mean_square(values: Sequence[float]) -> float:
    return round(float(np.sqrt(np.mean(np.square(values)))), DECIMALS)


def _expected_share(group: Sequence[Repeated], coverage: float) -> float:
    seen, intervals = np.transpose([(each.seen, each.intervals) for each in group])
    shares = 2 * ndtr(ndtri((1 + coverage) / 2) * np.sqrt(seen / (seen - 1))) - 1
    return round(float(np.average(shares, weights=intervals)), 3)


def _median_ratio(group: Sequence[Repeated], stated: Sequence[float]) -> float | None:
    """The deviation of a few values is too small more often than not, by a known median."""
    ratios = [
        each.observed / own / np.sqrt(chdtri(each.seen - 1, 0.5) / (each.seen - 1))
        for each, own in zip(group, stated, strict=True)
        if own
    ]
    return round(float(np.median(ratios)), 2) if ratios else None
