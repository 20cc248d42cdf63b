"""The learned mass stage: one pass proposes places, and each is measured in its own window."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import softmax

from processing.anatomy.breast import Breast
from processing.images import Floats, Mammogram, Pixels
from processing.masses import encoding
from processing.masses.encoding import AIR, RAY_DIRECTIONS, RAY_UNIT_PX, SIDE_STEP_PX, STRIDE_PX
from processing.masses.model import MassModel
from processing.masses.outline import drawn_to_margin, encloses, longest_chord, merged_outline
from processing.records import SCORE, Algorithm, Finding, Geometry, Quantity
from processing.settings import MassSettings
from processing.stage import Measurement, Pose, Window

KIND = "mass"
DIAMETER = "diameter"
# Spread around the circle and between the pixel axes, so that their mean lies amid all poses.
POSES = (Pose(0), Pose(112.5, is_mirrored=True), Pose(225), Pose(337.5, is_mirrored=True))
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

    def detect(self, mammogram: Mammogram, breast: Breast) -> list[tuple[Finding, Window]]:
        """Return the masses. The strongest is kept however weak: it gives the image its score."""
        readings = [(self._read(window), window) for window in self._propose(breast)]
        kept: list[tuple[_Reading, Window]] = []
        for reading, window in sorted(readings, key=lambda pair: -pair[0].logit):
            is_repeat = any(_overlap(reading, other) for other, _ in kept)
            has_place = self._has_place(reading.logit, len(kept), MOST_MARKS)
            if not kept or (has_place and not is_repeat):
                kept.append((reading, window))
        return [(self._finding(rank, r), window) for rank, (r, window) in enumerate(kept, 1)]

    def measure(self, window: Window) -> Measurement:
        """Measure the mass in the middle of a window."""
        return self._measured(self._read(window))

    @property
    def _thresholds(self) -> tuple[float, ...]:
        default, *optional = self.model.calibration.thresholds
        required = self.settings.threshold or default
        return required, *(threshold for threshold in (default, *optional) if threshold < required)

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
        turns = [_turn(pose) for pose in window.poses]
        answers = self.model.run(np.stack([_view(image, turn, side_px) for turn in turns]))
        offsets = encoding.cell_centres(answers.shape[2:]) - (side_px / 2 + 0.5)
        is_near = (
            np.linalg.norm(offsets, axis=-1) * window.spacing_mm <= self.settings.search_radius_mm
        )
        logits, log_rays = answers[:, 0, is_near], answers[:, 1:, is_near].mT
        votes = [
            _edge_points(offsets[is_near], rays) @ t.T
            for rays, t in zip(log_rays, turns, strict=True)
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
            operating_point=next((n for n, t in enumerate(thresholds) if values[SCORE] >= t), None),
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


def _turn(pose: Pose) -> Floats:
    """Return the 2 x 2 map from offsets in a posed view to offsets in the window."""
    cos, sin = np.cos(np.radians(pose.angle_deg)), np.sin(np.radians(pose.angle_deg))
    sense = -1 if pose.is_mirrored else 1
    return np.array([[sense * cos, -sin], [sense * sin, cos]])


def _view(image: Pixels, turn: Floats, side_px: int) -> Pixels:
    window_from_view = np.column_stack([turn, len(image) // 2 - turn @ [side_px / 2, side_px / 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(
        image, window_from_view, (side_px, side_px), flags=flags, borderValue=(AIR,)
    )
    return np.maximum(view, AIR, dtype=np.float32)


def _overlap(weaker: _Reading, stronger: _Reading) -> bool:
    """Whether either's centre lies in the other: then they are one mass."""
    return any(
        encloses(a.outline_mm, b.centre_mm) for a, b in ((weaker, stronger), (stronger, weaker))
    )
