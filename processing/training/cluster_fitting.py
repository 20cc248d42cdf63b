"""Fits the two calcification networks, the second on the places that the first points to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from processing.network import Network
from processing.training import cluster_network, singles_network
from processing.training.cluster_views import Example, Sampler
from processing.training.scenes import Tissue, as_digital

LEAST_DIGITAL = 200


def fit(
    findings: Sequence[tuple[Tissue, float, float]],
    normal_crops: Sequence[Tissue],
    normal_films: Sequence[Sequence[Tissue]],
    folder: Path,
    *,
    steps: tuple[int, int],
    seed: int,
) -> None:
    """Train, or resume. With each finding comes whether it is a cluster, and is malignant."""
    rng, folders = np.random.default_rng(seed), [folder / "singles", folder / "clusters"]
    for each in folders:
        each.mkdir(parents=True, exist_ok=True)
    # A small group is imaged several times over, so that a large one does not drown it.
    repeated = [[*group] * max(1, LEAST_DIGITAL // len(group)) for group in normal_films]
    digital = [as_digital(film, rng) for group in repeated for film in group]
    tissues = [normal_crops, *normal_films, digital]
    path = singles_network.fit(tissues, folders[0], steps=steps[0], seed=seed)
    singles = Network(path.replace(folder / path.name))
    examples = [Example.of(tissue, singles, *labels) for tissue, *labels in findings]
    crops, *films, simulated = ([Example.of(x, singles) for x in group] for group in tissues)
    sampler = Sampler(examples, crops=crops, films=films, digital=simulated, seed=seed)
    path = cluster_network.fit(sampler, folders[1], steps=steps[1], seed=seed)
    path.replace(folder / path.name)
