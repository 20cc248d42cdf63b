"""The plain way, to check the fast one by: whole perturbed images through the whole analysis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from processing.images import Mammogram
from processing.polygons import overlap
from processing.quantities import NOISE, SCORE
from processing.records import NoiseModel
from processing.uncertainty.engine import Draw, Measure, drawn_under
from processing.uncertainty.sources import IMAGE_NOISE, OF_LESIONS, Source
from processing.uncertainty.subjects import Subject
from processing.windows import Measurement, Window


@dataclass(frozen=True)
class ImageTrials:
    """Finds the breast, its noise and its lesions anew in every trial."""

    mammogram: Mammogram
    noise: NoiseModel
    subjects_of: Callable[[Mammogram], Sequence[Subject]]
    noise_source: Source = IMAGE_NOISE
    _done: dict[tuple[str, int], dict[str, Measurement]] = field(default_factory=dict)

    def of(self, subject: Subject) -> Measure:
        """Return what measures one subject. All share each trial's image."""
        return partial(self._measure, subject.id)

    def _measure(self, id_: str, draws: Sequence[Draw]) -> list[Measurement]:
        for draw in draws:
            if (draw.key, draw.trial) not in self._done:
                self._done[draw.key, draw.trial] = self._measure_all(draw)
        return [self._done[draw.key, draw.trial][id_] for draw in draws]

    def _measure_all(self, draw: Draw) -> dict[str, Measurement]:
        whole = _of(self._image_sources, draw).perturbed(self._whole, self.mammogram.view)
        found = self._nominal
        if whole is not self._whole:
            found = self.subjects_of(replace(self.mammogram, pixels=whole.pixels.clip(0, 1)))
        return {each.id: self._again(each, found, whole, draw) for each in self._nominal}

    def _again(
        self, subject: Subject, found: Sequence[Subject], whole: Window, draw: Draw
    ) -> Measurement:
        if not (same := _counterpart(subject, found, whole)):
            score = {each.name: each.estimate for each in subject.quantities if each.name == SCORE}
            return Measurement(score, is_found=False)
        reading = _of(subject.sources, draw).within("reading", "scale")
        window = reading.perturbed(same.window, self.mammogram.view)
        return same.measure([window])[0].within(replace(whole, scale=window.scale))

    @cached_property
    def _nominal(self) -> Sequence[Subject]:
        return self.subjects_of(self.mammogram)

    @cached_property
    def _image_sources(self) -> list[Source]:
        own = (each for each in OF_LESIONS if each.scope == "image" and each.applies(self._whole))
        return [self.noise_source if each.name == NOISE else each for each in own]

    @cached_property
    def _whole(self) -> Window:
        image, (width_mm, height_mm) = self.mammogram, self.mammogram.size_mm
        mask, middle_mm = np.ones(image.pixels.shape, bool), (width_mm / 2, height_mm / 2)
        return Window(image.pixels, mask, min(image.spacing_mm), middle_mm, (0, 1), (), self.noise)


def _of(sources: Sequence[Source], draw: Draw) -> Draw:
    """Return the same trial with other sources."""
    return replace(draw, sources=drawn_under(draw.key, sources))


def _counterpart(subject: Subject, found: Sequence[Subject], whole: Window) -> Subject | None:
    """Return the nearest of its kind that overlaps it."""
    alike = [each for each in found if each.kind == subject.kind]
    if not (own := subject.geometry):
        return next(iter(alike), None)
    distances_mm = {
        each.id: math.dist(whole.unstrained(each.geometry.centre), own.centre)
        for each in alike
        if each.geometry and overlap(whole.unstrained(each.geometry.outline), np.array(own.outline))
    }
    near = (each for each in alike if each.id in distances_mm)
    return min(near, key=lambda each: distances_mm[each.id], default=None)
