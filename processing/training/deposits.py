"""Calcifications, and what mimics them, as the thickness in mm that X-rays must cross.

A thin absorber adds to the logarithmic image in proportion to its thickness, so these maps are
scaled and added to real tissue.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from processing.images import Floats, Pixels, blurred

# Shapes are drawn with this many bits below the pixel.
_SHIFT = 4


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass
class Deposits:
    """A square of things laid over tissue. Positions are (x, y) in mm from its corner."""

    side_px: int
    pixel_mm: float
    rng: np.random.Generator
    centres_mm: list[Floats] = field(default_factory=list)
    """Of the microcalcifications."""

    def __post_init__(self) -> None:
        self.specks_mm = np.zeros((self.side_px, self.side_px), np.float32)
        self.mimics_mm = np.zeros_like(self.specks_mm)

    def add_cluster(self, count: int) -> None:
        """Microcalcifications of mixed size and shape, in a group or along a duct."""
        rng = self.rng
        radius_mm = min(6.0, log_uniform(rng, 0.5, 1.8) * np.sqrt(count))
        spread = _turn(rng.uniform(0, np.pi)) * radius_mm * np.array([1, rng.uniform(0.3, 1)])
        typical_mm = log_uniform(rng, 0.2, 0.5)
        places = np.clip(rng.normal(0, 0.5, (count, 2)), -1, 1) @ spread.T
        for place in places + self._near_middle(1.0):
            self._add_speck(place, typical_mm * rng.lognormal(0, 0.28), rng.random() < 0.6)

    def add_scattered(self) -> None:
        """A microcalcification or two in the middle, and others too far apart for a cluster."""
        rng, middle = self.rng, self._near_middle(1.5)
        spread_mm = rng.uniform(0.5, 2)
        places = [middle + rng.normal(0, spread_mm, 2) for _ in range(rng.choice([1, 2, 2]))]
        for _ in range(rng.choice([0, 3, 10, 25])):
            place = self._near_middle(8.0)
            if np.linalg.norm(np.array(places) - place, axis=1).min() > 3.0:
                places.append(place)
        for place in places:
            self._add_speck(place, log_uniform(rng, 0.2, 0.8), rng.random() < 0.3)

    def add_vessel(self) -> None:
        """An artery with grains and plaques in its wall: two broken tracks, or a row of beads."""
        rng, radius_mm = self.rng, log_uniform(self.rng, 0.13, 1.3)
        distance_mm = self._distance_mm(self._path(rng.uniform(9, 30), log_uniform(rng, 0.03, 0.2)))
        wall = _chord(radius_mm, distance_mm) - _chord(max(radius_mm - 0.15, 0), distance_mm)
        grains = self._field(log_uniform(rng, 0.08, 0.25))
        stretches = self._field(rng.uniform(0.6, 2.5)) * rng.uniform(0.2, 1)
        cover = np.clip(grains + stretches + rng.uniform(-0.9, 1.3), 0, 2)
        lumen = rng.uniform(0.02, 0.15) * _chord(radius_mm, distance_mm)
        self.mimics_mm += wall * cover * log_uniform(rng, 0.15, 0.7) + lumen

    def add_coarse(self) -> None:
        """A benign calcification of some millimetres: solid, lumpy or a shell."""
        rng, radius_mm = self.rng, log_uniform(self.rng, 0.6, 3.5)
        distance_mm = self._distance_mm(self._path(rng.uniform(0, radius_mm), 0.3))
        distance_mm *= 1 + rng.uniform(0, 0.2) * self._field(0.5)
        hollow_mm = rng.choice([0, radius_mm - 0.12, radius_mm * 0.7])
        body = _chord(radius_mm, distance_mm) - _chord(hollow_mm, distance_mm)
        lumps = np.maximum(1 + rng.uniform(0.05, 0.7) * self._field(rng.uniform(0.1, 0.3)), 0)
        self.mimics_mm += body * lumps * rng.uniform(0.3, 1)

    def add_metal(self) -> None:
        """A clip, a coil, a wire, a pellet or a marker's row of beads."""
        rng = self.rng
        length_mm, bend = rng.choice([(0, 0), (4, 0.05), (6, 1.5), (10, 0.6), (30, 0.1)])
        path = self._path(length_mm, bend)
        radius_mm = rng.uniform(0.15, 0.5) if length_mm else rng.uniform(0.7, 1.3)
        if length_mm >= 10 and rng.random() < 0.4:
            beads = np.repeat(path[:: rng.integers(4, 9), None], 2, axis=1)
            distance_mm, radius_mm = self._distance_mm(*beads), rng.uniform(0.4, 0.7)
        else:
            distance_mm = self._distance_mm(path)
        self.mimics_mm += np.minimum(_chord(radius_mm, distance_mm), 0.5) * rng.uniform(5, 16)

    def add_strands(self) -> None:
        """Crossing ligaments, as sharp as digital images show them."""
        for _ in range(self.rng.integers(1, 7)):
            path = self._path(self.rng.uniform(5, 25), 0.1) + self.rng.normal(0, 2.5, 2)
            width_mm = log_uniform(self.rng, 0.07, 0.25)
            ridge = np.exp(-0.5 * np.square(self._distance_mm(path) / width_mm))
            self.mimics_mm += ridge * np.maximum(0.05 + 0.025 * self._field(0.8), 0)

    def _add_speck(self, centre_mm: Floats, diameter_mm: float, is_irregular: bool) -> None:
        """An ellipsoid, or a few stuck together; drawn three times finer, then averaged."""
        rng, diameter_mm = self.rng, min(diameter_mm, 1.0)
        reach = int(1.6 * diameter_mm / self.pixel_mm) + 2
        corner = (centre_mm / self.pixel_mm).astype(int) - reach
        side = 2 * reach + 1
        if corner.min() < 0 or corner.max() + side > self.side_px:
            return
        fine = (np.arange(3 * side) + 0.5) / 3
        grid_mm = (np.stack(np.meshgrid(fine, fine), axis=-1) + corner) * self.pixel_mm - centre_mm
        thickness = np.zeros(grid_mm.shape[:2])
        for part in range(rng.integers(1, 4) if is_irregular else 1):
            stretch = log_uniform(rng, 1, 1.9 if is_irregular else 1.15)
            offsets = grid_mm - rng.normal(0, 0.25 * diameter_mm, 2) * bool(part)
            along = offsets @ _turn(rng.uniform(0, np.pi)) * [1 / stretch, stretch**0.5]
            radius_mm = diameter_mm / 2 * (0.7 if part else 1)
            thickness = np.maximum(thickness, _chord(radius_mm, np.linalg.norm(along, axis=-1)))
        x, y = corner
        pixels = thickness.reshape(side, 3, side, 3).mean(axis=(1, 3))
        self.specks_mm[y : y + side, x : x + side] += pixels * rng.uniform(0.6, 1.1)
        self.centres_mm.append(centre_mm)

    def _near_middle(self, reach_mm: float) -> Floats:
        return self.side_px * self.pixel_mm / 2 + self.rng.uniform(-reach_mm, reach_mm, 2)

    def _path(self, length_mm: float, bend: float) -> Floats:
        """A wandering line through the middle, with a point every 0.4 mm."""
        count = int(length_mm / 0.4) + 2
        turns = self.rng.normal(self.rng.normal(0, bend / 3), bend, count)
        angles = self.rng.uniform(0, 2 * np.pi) + np.cumsum(turns)
        steps = np.stack([np.cos(angles), np.sin(angles)], axis=1) * length_mm / count
        points = np.cumsum(steps, axis=0)
        return np.asarray(points - points[count // 2] + self._near_middle(2.0), float)

    def _distance_mm(self, *paths_mm: Floats) -> Pixels:
        canvas = np.ones((self.side_px, self.side_px), np.uint8)
        lines = [(path / self.pixel_mm * 2**_SHIFT).astype(np.int32) for path in paths_mm]
        cv2.polylines(canvas, lines, False, (0,), shift=_SHIFT)
        distance_px = np.minimum(cv2.distanceTransform(canvas, cv2.DIST_L2, 5), self.side_px)
        return np.asarray(distance_px * self.pixel_mm, np.float32)

    def _field(self, grain_mm: float) -> Pixels:
        """Smooth noise of unit variance."""
        side = int(self.side_px * self.pixel_mm / grain_mm) + 4
        coarse = blurred(self.rng.standard_normal((side, side), np.float32), 1.0)
        smooth = cv2.resize(coarse, (self.side_px,) * 2, interpolation=cv2.INTER_CUBIC)
        return np.asarray(smooth / coarse.std(), np.float32)


def _chord(radius_mm: float, distance_mm: Floats | Pixels) -> Pixels:
    """The path through a sphere or a cylinder."""
    half_mm = np.sqrt((radius_mm**2 - distance_mm**2).clip(min=0))
    return np.asarray(2 * half_mm, np.float32)


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
