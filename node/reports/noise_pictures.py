"""The plots of a device's profile and of repeated exposures."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from node.reports.sheets import INK, ORANGE, PALE, sheet_png
from node.results.vocabulary import QUANTITIES
from processing.assessment.repeats import Repeated
from processing.records import NoiseModel
from processing.settings import DeviceProfile
from processing.uncertainty.profiles import with_profile
from processing.uncertainty.spectrum import noise_spectrum

FREQUENCIES = 64


def profile_picture(profile: DeviceProfile, models: Sequence[NoiseModel]) -> bytes:
    """Draw the images' curves in their band, and their spectra with any periodic patterns."""
    figure = Figure((11, 4.8), layout="constrained")
    title = textwrap.fill(f"{profile.device}: {profile.images} images", 110)
    figure.suptitle(title, size=11, parse_math=False)
    curves, spectra = figure.subplots(1, 2)
    levels = profile.grey_levels
    curves.fill_between(levels, profile.lows, profile.highs, color=PALE, label="Systematic band")
    for model in models:
        is_outside = with_profile(model, profile).is_outside_band
        colour, label = (ORANGE, "Outside it") if is_outside else ("grey", "An image")
        curves.plot(model.grey_levels, model.sigmas, color=colour, linewidth=0.6, label=label)
        power = noise_spectrum(model, 0, (FREQUENCIES,) * 2)[0, : FREQUENCIES // 2]
        per_mm = np.arange(len(power)) / FREQUENCIES / model.spacing_mm[0]
        spectra.semilogy(per_mm, power, color=colour, linewidth=0.6, label=label)
        for pattern in model.patterns:
            at = np.hypot(*pattern.cycles_per_mm)
            spectra.axvline(at, 0, 0.1, color=INK, linewidth=0.6, label="A periodic pattern")
    curves.plot(levels, profile.sigmas, color=INK, linewidth=2.5, label="Profile")
    curves.set(xlabel="Grey level", ylabel="Noise sigma, in grey levels", ylim=(0, None))
    spectra.set(xlabel="Cycles per mm", ylabel="Noise power over its mean")
    for axes in (curves, spectra):
        handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        axes.legend(handles.values(), handles.keys(), frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    return sheet_png(figure)


def repeats_picture(numbers: Sequence[Repeated]) -> bytes:
    """Draw each finding's observed spread over what was stated, a row for each quantity."""
    shown = [each for each in numbers if QUANTITIES[each.quantity].is_brief]
    names = [f"{each.kind} {QUANTITIES[each.quantity].word}" for each in shown]
    figure = Figure((9, 1.8 + 0.3 * len(set(names))), layout="constrained")
    both = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, title, stated in (
        (both[0], "noise", [each.stated_noise for each in shown]),
        (both[1], "all that is random", [each.stated_random for each in shown]),
    ):
        ratios = [x.observed / u if u else np.nan for x, u in zip(shown, stated, strict=True)]
        axes.plot(ratios, names, "o", color=INK, alpha=0.6)
        axes.axvline(1, color=ORANGE)
        axes.set_xlabel(f"Observed spread over that stated\nfor {title}")
        axes.spines[["top", "right"]].set_visible(False)
    both[0].set_xlim(0, None)
    both[0].invert_yaxis()
    return sheet_png(figure)
