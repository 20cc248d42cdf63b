"""The learned mass stage: one pass proposes places, and each is measured in its own window."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram
from processing.masses import encoding
from processing.masses.encoding import AIR, RAY_DIRECTIONS, RAY_UNIT_PX, SIDE_STEP_PX, STRIDE_PX
from processing.masses.model import MassModel
from processing.masses.outline import drawn_to_margin, encloses, longest_chord, merged_outline
from processing.records import (
    DIAMETER,
    SCORE,
    Algorithm,
    Finding,
    Geometry,
    NoiseModel,
    Outcome,
    Quantity,
    Status,
)
from processing.scores import operating_point
from processing.settings import MassSettings
from processing.stage import POSES, Measurement, Search, Window

KIND = "mass"
# Weak marks fill an image up to this many; strong ones are not held back for it.
MOST_MARKS = 5
MOST_CANDIDATES = 40
LARGEST_VIEW_PX = 256


@dataclass(frozen=True)
class _Reading:
    logit: float
    outline_mm: Floats

    @property
    def centre_mm(self) -> Floats:
        return np.asarray(self.outline_mm.mean(axis=0), float)


@dataclass(frozen=True)
class NetworkStage:
    """Finds and outlines masses with a `MassModel`."""

    model: MassModel
    settings: MassSettings

    @property
    def algorithm(self) -> Algorithm:
        """Name and version, for the reports."""
        required, *optional = self._thresholds
        return Algorithm(KIND, "mass network", self.model.version, required, len(optional))

    @property
    def rules(self) -> None:
        """No rules judge a mass."""

    def detect(self, mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> Search:
        """Return the masses. The strongest is kept however weak: it gives the image its score."""
        readings = [(self._read(window), window) for window in self._propose(breast)]
        kept: list[tuple[_Reading, Window]] = []
        for reading, window in sorted(readings, key=lambda pair: -pair[0].logit):
            is_repeat = any(_overlap(reading, other) for other, _ in kept)
            has_place = self._has_place(reading.logit, len(kept), MOST_MARKS)
            if not kept or (has_place and not is_repeat):
                kept.append((reading, window))
        found = [(self._finding(rank, r), window) for rank, (r, window) in enumerate(kept, 1)]
        return Search(Outcome(KIND, Status.DONE), found)

    def measure(self, window: Window) -> Measurement:
        """Measure the mass in the middle of a window."""
        return self._measured(self._read(window))

    @property
    def _thresholds(self) -> tuple[float, ...]:
        return self.model.calibration.configured(self.settings.threshold)

    def _propose(self, breast: Breast) -> list[Window]:
        image, corner_px = encoding.whole_breast(breast)
        cells = self.model.run(image[None])[0]
        logits = np.where(image[::STRIDE_PX, ::STRIDE_PX] > AIR, cells[0], -np.inf)
        is_peak = (logits == ndimage.maximum_filter(logits, 3)) & np.isfinite(logits)
        order = np.argsort(-logits[is_peak], kind="stable")[:MOST_CANDIDATES]
        origins = (encoding.cell_centres(logits.shape) + corner_px)[is_peak][order]
        outlines = _edge_points(origins, cells[1:, is_peak].T[order])
        hopes = logits[is_peak][order] + self.settings.proposal_margin
        return [
            _window(breast, outline, self.settings.view_mm)
            for rank, (outline, hope) in enumerate(zip(outlines, hopes, strict=True))
            # Two spare places, since some will turn out to be one mass.
            if rank == 0 or self._has_place(hope, rank, MOST_MARKS + 2)
        ]

    def _has_place(self, logit: float, rank: int, weak_places: int) -> bool:
        # The model's threshold, not the user's: that one must only move along the assessed FROC.
        calibration = self.model.calibration
        threshold = self._thresholds[-1] if rank < weak_places else calibration.thresholds[0]
        return calibration.score(logit) >= threshold

    def _read(self, window: Window) -> _Reading:
        side_px = _view_px(window)
        image = encoding.standardised(window.pixels, window.mask, window.tissue_levels)
        views = np.stack([pose.view(image, side_px, outside=AIR) for pose in window.poses])
        answers = self.model.run(np.maximum(views, np.float32(AIR)))
        offsets = encoding.cell_centres(answers.shape[2:]) - (side_px / 2 + 0.5)
        is_near = (
            np.linalg.norm(offsets, axis=-1) * window.spacing_mm <= self.settings.search_radius_mm
        )
        logits, log_rays = answers[:, 0, is_near], answers[:, 1:, is_near].mT
        votes = [
            _edge_points(offsets[is_near], rays) @ pose.turn.T
            for rays, pose in zip(log_rays, window.poses, strict=True)
        ]
        weights = np.repeat(softmax(logits, axis=1).ravel(), encoding.RAY_COUNT)
        middle = len(image) // 2
        voted_px = merged_outline(np.reshape(votes, (-1, 2)), weights) + middle
        outline_px = drawn_to_margin(voted_px, image, window.mask) - middle
        return _Reading(
            float(logits.max(axis=1).mean()), outline_px * window.spacing_mm + window.centre_mm
        )

    def _measured(self, reading: _Reading) -> Measurement:
        score = self.model.calibration.score(reading.logit)
        values = {SCORE: score, DIAMETER: round(longest_chord(reading.outline_mm), 2)}
        return Measurement(values, is_found=score >= self._thresholds[-1])

    def _finding(self, rank: int, reading: _Reading) -> Finding:
        values, thresholds = self._measured(reading).values, self._thresholds
        x_mm, y_mm = reading.centre_mm.tolist()
        return Finding(
            id=f"{KIND}-{rank}",
            kind=KIND,
            geometry=Geometry((x_mm, y_mm), tuple((x, y) for x, y in reading.outline_mm.tolist())),
            quantities=(
                Quantity(SCORE, "%", values[SCORE], threshold=thresholds[0]),
                Quantity(DIAMETER, "mm", values[DIAMETER]),
            ),
            operating_point=operating_point(values[SCORE], thresholds),
        )


def _edge_points(origins_px: Floats, log_rays: Floats) -> Floats:
    lengths_px = RAY_UNIT_PX * np.exp(log_rays)
    return np.asarray(origins_px[:, None] + RAY_DIRECTIONS * lengths_px[..., None], float)


def _window(breast: Breast, outline_px: Floats, view_mm: float) -> Window:
    """Cut half as much again as the network is shown, so that it can be turned to any angle."""
    # The mass should fill no more than half of the view.
    roomy_px = min(2 * longest_chord(outline_px), LARGEST_VIEW_PX)
    side_px = SIDE_STEP_PX * round(max(view_mm / breast.spacing_mm, roomy_px) / SIDE_STEP_PX)
    reach = side_px * 3 // 4
    last_px = np.array(breast.mask.shape[::-1]) - 1
    x, y = np.clip(outline_px.mean(axis=0).astype(int), 0, last_px).tolist()
    area = np.s_[y : y + 2 * reach + 1, x : x + 2 * reach + 1]
    return Window(
        pixels=np.pad(breast.pixels, reach)[area].copy(),
        mask=np.pad(breast.mask, reach)[area].copy(),
        spacing_mm=breast.spacing_mm,
        centre_mm=((x + 0.5) * breast.spacing_mm, (y + 0.5) * breast.spacing_mm),
        tissue_levels=breast.tissue_levels,
        poses=POSES,
    )


def _view_px(window: Window) -> int:
    return (len(window.pixels) - 1) * 2 // 3


def _overlap(weaker: _Reading, stronger: _Reading) -> bool:
    """Whether either's centre lies in the other: then they are one mass."""
    return any(
        encloses(a.outline_mm, b.centre_mm) for a, b in ((weaker, stronger), (stronger, weaker))
    )
