"""Moves trials onto their estimate.

An image has its noise already, so a trial's has more, and that alone shifts what a network reads:
on INbreast by most of the noise's own standard uncertainty. Another exposure would show no such
shift. The trials therefore give the spread and its shape, and the estimate gives the place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from processing.quantities import Quantity
from processing.uncertainty.axes import axis_of
from processing.windows import Measurement


def centred(trials: Sequence[Measurement], quantities: Sequence[Quantity]) -> list[Measurement]:
    """Return trials whose medians are the estimates. Those that found nothing stay as they are."""
    medians = {}
    for name in (each.name for each in quantities):
        if values := [x.values[name] for x in trials if x.is_found and name in x.values]:
            is_whole = all(isinstance(each, int) for each in values)
            medians[name] = round(np.median(values)) if is_whole else float(np.median(values))
    return [moved(trial, medians, quantities) for trial in trials]


def moved(
    trial: Measurement, origins: Mapping[str, float], quantities: Sequence[Quantity]
) -> Measurement:
    """Return a trial that differs from the estimates as this one does from `origins`."""
    if not trial.is_found:
        return trial
    values = {
        each.name: _moved(each, origins[each.name], trial.values[each.name])
        for each in quantities
        if each.name in origins and each.name in trial.values
    }
    return replace(trial, values=values)


def _moved(quantity: Quantity, origin: float, value: float) -> float:
    if value == origin:
        return quantity.estimate
    axis = axis_of(quantity)
    own, start, end = axis.onto([quantity.estimate, origin, value])
    return quantity.bounded(float(axis.back(own + end - start)))
