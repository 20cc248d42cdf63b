"""Close-ups of masses and of the detector's false marks, with their targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from processing.images import Floats, Pixels, transform
from processing.masses import close_up, detector
from processing.masses.candidates import Candidate
from processing.masses.close_up import ANSWERS, ASSESSED, MALIGNANT, MASS, SIDE_PX, STRIDE_PX
from processing.masses.descriptors import TERMS, described
from processing.network import Network
from processing.training.mass_patches import ELLIPSE_WEIGHT
from processing.training.mass_views import Example, Framing, KnownMass, overlaid, retextured, shown

MASSES, FALSE_MARKS = 18, 14
"""How many of each a batch has."""
FALSE_MARKS_PER_IMAGE = 10
OVERLAID_SHARE = 0.25
# How far off a proposal is, as shares of the diameter. The detector is better than this on the
# images that it has learned from, so its own errors there would teach too little.
CENTRE_SIGMA, SIZE_LOG_SIGMA = 0.1, 0.22
LOSS_WEIGHTS = dict.fromkeys(ANSWERS, 0.25) | {MASS: 1.0, MALIGNANT: 1.0}


@dataclass(frozen=True)
class Site:
    """A place to look at, and the mass there, if any."""

    example: Example
    candidate: Candidate
    mass: KnownMass | None = None


@dataclass(frozen=True)
class Sample:
    """An input with its targets. Weights are 0 where a target is unknown."""

    image: Pixels
    mask: Pixels
    mask_weight: Pixels
    answers: Pixels
    weights: Pixels


class Sampler:
    """Draws batches; the stronger a false mark, the more often."""

    def __init__(self, examples: Sequence[Example], network: Network) -> None:
        self._examples = examples
        self._masses = [Site(x, _as_seen(x, mass), mass) for x in examples for mass in x.masses]
        self._false = [site for each in examples for site in _false_marks(each, network)]
        odds = np.exp(0.7 * np.minimum([site.candidate.logit for site in self._false], 0))
        self._shares = odds / odds.sum()

    def batch(self, rng: np.random.Generator) -> list[Sample]:
        """Return one batch."""
        sites = [self._masses[n] for n in rng.integers(len(self._masses), size=MASSES)]
        sites += [self._false[n] for n in rng.choice(len(self._false), FALSE_MARKS, p=self._shares)]
        return [self._sample(site, rng) for site in sites]

    def _sample(self, site: Site, rng: np.random.Generator) -> Sample:
        grid_mm, diameter_mm = site.example.breast.spacing_mm, site.candidate.diameter_mm
        centre_mm = site.candidate.centre_mm + rng.normal(0, CENTRE_SIGMA * diameter_mm, 2)
        pixel_mm = close_up.pixel_mm(diameter_mm * rng.lognormal(0, SIZE_LOG_SIGMA))
        zoom = grid_mm / pixel_mm * rng.lognormal(0, 0.07)
        framing = Framing.random(centre_mm / grid_mm, zoom, SIDE_PX, rng)
        view = shown(site.example, framing, rng)
        if rng.random() < OVERLAID_SHARE:
            view = overlaid(view, zoom, self._examples, rng)
        answers = np.array([_answers(site).get(name, np.nan) for name in ANSWERS], np.float32)
        mass = site.mass
        outline_px = (
            transform(framing.view_from_grid, mass.outline_px) if mass else np.zeros((1, 2))
        )
        return Sample(
            image=close_up.layered(retextured(view, zoom, rng)),
            mask=_cover(outline_px),
            mask_weight=np.array(
                0 if not mass else 1 if mass.is_traced else ELLIPSE_WEIGHT, np.float32
            ),
            answers=np.nan_to_num(answers),
            weights=np.array(list(LOSS_WEIGHTS.values()), np.float32) * np.isfinite(answers),
        )


def _as_seen(example: Example, mass: KnownMass) -> Candidate:
    return Candidate(0, mass.outline_px * example.breast.spacing_mm)


def _false_marks(example: Example, network: Network) -> Iterator[Site]:
    taken = [_as_seen(example, mass) for mass in example.masses]
    for candidate in detector.propose(network, example.breast)[:FALSE_MARKS_PER_IMAGE]:
        if not any(map(candidate.overlaps, taken)):
            taken.append(candidate)
            yield Site(example, candidate)


def _answers(site: Site) -> dict[str, bool]:
    if not (mass := site.mass):
        return {MASS: False}
    known = {MASS: True} | ({} if mass.is_malignant is None else {MALIGNANT: mass.is_malignant})
    for descriptor, terms in TERMS.items():
        if named := described(mass.description, descriptor):
            known |= {term: term in named for term in terms}
    # An image's assessment is that of its worst mass; 0 asks for more views.
    if len(site.example.masses) == 1 and site.example.assessment not in ("", "0"):
        known |= {name: site.example.assessment in digits for name, digits in ASSESSED.items()}
    return known


def _cover(outline_px: Floats) -> Pixels:
    """Return the share of each cell that an outline covers; cell n is centred on pixel 4n."""
    canvas = np.zeros((SIDE_PX, SIDE_PX), np.float32)
    cv2.fillPoly(canvas, [np.rint(outline_px - 0.5 + (STRIDE_PX - 1) / 2).astype(np.int32)], (1,))
    side = SIDE_PX // STRIDE_PX
    return np.asarray(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), np.float32)
