"""Upright phantoms, and their analysis as a study without DICOM."""

from dataclasses import replace
from functools import cache

import numpy as np

from processing.anatomy.breast import GRID_MM
from processing.images import Mammogram
from processing.phantom import phantom
from processing.pipeline import analyse_image
from processing.study import analyse_study
from processing.views import Exposure, Given, View
from tests.support.cases import mark
from tests.support.images import NO_TRIALS

Y_MM, X_MM = (np.indices((500, 375)) + 0.5) * GRID_MM


def pixels_of(view="CC", mass_mm=None, seed=1):
    return phantom(is_oblique=view == "MLO", mass_mm=mass_mm, seed=seed, spacing_mm=GRID_MM)


def with_implant(pixels):
    return np.where(np.hypot(X_MM, Y_MM - 110) < 50, np.float32(0.98), pixels)


def mammogram(pixels, name="L CC", **more):
    """Its source positions are millimetres."""
    return Mammogram(pixels, (GRID_MM, GRID_MM), np.eye(2, 3), name, **more)


def view_of(name, pixels, settings=NO_TRIALS):
    analysis = analyse_image(mammogram(pixels, name), settings)
    return View(name, Exposure(*name.split()), analysis.result, analysis.tissue)


@cache
def phantom_view(name, mass_mm=None, seed=1, settings=NO_TRIALS):
    return view_of(name, pixels_of(name.split()[1], mass_mm, seed), settings)


def marked(name, *offsets_mm, score=90, **more):
    """A view with masses so far behind the nipple, and so far towards the axilla."""
    view = phantom_view(name)
    frame, patch = view.tissue.frame, view.tissue.patch
    places = [frame.placed(np.array(frame.depth_mm - back - 1j * up)) for back, up in offsets_mm]
    findings = tuple(
        replace(mark(*patch.in_source(place)[0], score, **more), id=f"mass-{number}")
        for number, place in enumerate(places, 1)
    )
    return replace(view, result=replace(view.result, findings=findings))


def retaken(view, /, key=None, **exposure):
    return replace(view, key=key or view.key, exposure=replace(view.exposure, **exposure))


def studied(*views, settings=NO_TRIALS, **given):
    return analyse_study(views, Given(**given), settings, set())
