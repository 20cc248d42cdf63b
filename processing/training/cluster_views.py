"""What the cluster network is trained on: real and modelled clusters, and what resembles them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.calcifications.encoding import GRID_MM, VIEW_PX
from processing.calcifications.grouping import cores
from processing.calcifications.singles import Field, singles_by_network
from processing.images import Floats, Mask, Pixels, blurred
from processing.network import Network
from processing.records import NoiseModel
from processing.training.deposits import Deposits
from processing.training.scenes import SIDE_PX, Detector, Scene, Tissue, any_of, scene

UNKNOWN = np.nan
# What a coarse film's pixel is taken to be while it is searched for likely places.
FILM_PIXEL_MM = 0.14
# The places are sought on unrepaired pixels, so no noise curve is needed.
_NO_DEAD_PIXELS = NoiseModel((0.5,), (1.0,), (GRID_MM, GRID_MM))


@dataclass(frozen=True)
class Example:
    """Tissue, what is known of it, and the places that the product would look at."""

    tissue: Tissue
    is_cluster: float
    is_malignant: float
    places_px: Floats
    crowding: Floats

    @classmethod
    def of(
        cls, tissue: Tissue, singles: Network, is_cluster: float = 0, is_malignant: float = UNKNOWN
    ) -> Example:
        """Find the places."""
        pixel_mm = tissue.pixel_mm or FILM_PIXEL_MM
        field = Field(tissue.pixels, tissue.mask, pixel_mm, _NO_DEAD_PIXELS)
        places_mm, crowding = cores(singles_by_network(field, singles), most=8)
        if not len(crowding):
            places_mm, crowding = (
                np.array([tissue.mask.shape[::-1]]) * pixel_mm / 2,
                np.array([0.1]),
            )
        return cls(tissue, is_cluster, is_malignant, places_mm / pixel_mm, crowding)

    def place(self, rng: np.random.Generator) -> Floats:
        """Draw a place. A large cluster has its calcifications in the crowded ones only."""
        odds = self.crowding ** (4 if self.is_cluster else 1.5)
        jitter_px = rng.normal(0, 8, 2)
        return np.asarray(rng.choice(self.places_px, p=odds / odds.sum()) + jitter_px, float)


@dataclass(frozen=True)
class View:
    """One input with its two answers and their weights."""

    image: Pixels
    targets: Pixels
    weights: Pixels


class Sampler:
    """Draws batches."""

    def __init__(
        self,
        findings: Sequence[Example],
        *,
        crops: Sequence[Example],
        films: Sequence[Sequence[Example]],
        digital: Sequence[Example],
        seed: int,
    ) -> None:
        """The last three are normal tissue; each group of films is drawn equally often."""
        self._crops, self._films, self._digital = crops, films, digital
        self._malignant = [each for each in findings if each.is_malignant == 1]
        benign = [each for each in findings if each.is_malignant == 0]
        self._benign = [each for each in benign if each.is_cluster]
        self._harmless = [each for each in benign if not each.is_cluster]
        rng = np.random.default_rng(seed)
        plain = (self._scene(any_of(crops, rng), rng, anywhere=True) for _ in range(1500))
        self._surroundings = [_middle(each.relief) for each in plain if _middle(each.mask).all()]

    def batch(self, rng: np.random.Generator) -> list[View]:
        """Return 32 views, nearly half of them clusters."""
        films = [any_of(self._films, rng) for _ in range(2)]
        groups = [*[self._malignant] * 6, *[self._benign] * 5, *[self._harmless] * 3]
        normal = [*[self._crops] * 2, *films, *[self._digital] * 4]
        views = [self._real(any_of(group, rng), rng) for group in (*groups, *normal)]
        tissues = [any_of(any_of(normal, rng), rng).tissue for _ in range(10)]
        return views + [self._modelled(x, rng, is_cluster=n < 3) for n, x in enumerate(tissues)]

    def _real(self, example: Example, rng: np.random.Generator) -> View:
        # A finding that shows next to nothing would teach the network to guess from the tissue.
        weight = min(1, 0.2 + example.crowding[0] / 3) if example.is_cluster else 1
        targets = np.array([example.is_cluster, example.is_malignant], np.float32)
        weights = np.where(np.isnan(targets), 0, [weight, 1]).astype(np.float32)
        image = self._framed(self._scene(example, rng), example.tissue, rng)
        return View(image, np.nan_to_num(targets), weights)

    def _modelled(self, tissue: Tissue, rng: np.random.Generator, *, is_cluster: bool) -> View:
        detector = Detector.drawn(rng, finest_mm=GRID_MM, most_noise=1.2)
        deposits = Deposits(SIDE_PX, GRID_MM, rng)
        if is_cluster:
            deposits.add_cluster(int(rng.integers(5, 25)))
        members = len(deposits.centres_mm)
        mimics = {
            deposits.add_vessel: 0.38,
            deposits.add_scattered: 0.5,
            deposits.add_coarse: 0.2,
            deposits.add_strands: 0.25,
            deposits.add_metal: 0.07,
        }
        for add, chance in mimics.items():
            if rng.random() < chance * (0.3 if is_cluster else 1):
                add()
        place_px = tissue.any_place(rng)
        seen = scene(tissue, place_px, detector, deposits, has_defects=rng.random() < 0.12)
        is_fair = not is_cluster or (seen.heights[:members] > 4).sum() >= 4
        targets, weights = np.array([[is_cluster, 0], [is_fair, 0]], np.float32)
        return View(self._framed(seen, tissue, rng), targets, weights)

    def _scene(
        self, example: Example, rng: np.random.Generator, *, anywhere: bool = False
    ) -> Scene:
        detector = Detector.drawn(rng, finest_mm=GRID_MM, most_noise=0.7)
        if example.tissue.pixel_mm and not example.tissue.is_crop:  # keep the noise that it has
            detector = replace(detector, pixel_mm=GRID_MM, noise=0)
        place_px = example.tissue.any_place(rng) if anywhere else example.place(rng)
        nothing = Deposits(SIDE_PX, GRID_MM, rng)
        return scene(example.tissue, place_px, detector, nothing, has_defects=False)

    def _framed(self, seen: Scene, tissue: Tissue, rng: np.random.Generator) -> Pixels:
        """Hide a crop's size, which predicts malignancy and which whole images do not give."""
        image = _middle(seen.relief)
        if tissue.is_crop:
            inside = np.clip(2 * _middle(blurred(seen.mask, 3)) - 1, 0, 1)
            image = image * inside + any_of(self._surroundings, rng) * np.sqrt(1 - inside**2)
        if rng.random() < 0.35:
            top, left, bottom, right = np.maximum(rng.integers(-30, 40, 4), 0)
            kept = image[top : VIEW_PX - bottom, left : VIEW_PX - right]
            image = np.pad(kept, ((top, bottom), (left, right)))
        return np.asarray(image, np.float32)


def _middle[Square: (Pixels, Mask)](square: Square) -> Square:
    margin = (SIDE_PX - VIEW_PX) // 2
    return square[margin:-margin, margin:-margin]
