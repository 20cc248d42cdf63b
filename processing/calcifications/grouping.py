"""From single microcalcifications to clusters, by distance in millimetres."""

import numpy as np
import scipy

from processing.calcifications.singles import Singles
from processing.images import Floats, Mask

# A cluster's core is where singles crowd within about this distance.
CORE_MM = 2.5
REACH_MM = 2.5 * CORE_MM
CORES_APART_MM = 6.0
# A single counts if it is more likely than not. At a core that has too few of those, the best of
# the possible ones make up the number: whether they are a cluster is for the network to say.
LIKELY, POSSIBLE = 0.5, 0.2


def cores(singles: Singles, most: int) -> tuple[Floats, Floats]:
    """Return the most crowded places, and the expected number of singles at each."""
    tree = scipy.spatial.KDTree(singles.centres_mm)
    pairs = tree.sparse_distance_matrix(tree, REACH_MM, output_type="ndarray")
    weights = singles.chances[pairs["j"]] * _nearness(pairs["v"])
    crowding = np.bincount(pairs["i"], weights, len(singles))
    places_mm, is_free = [], np.ones(len(singles), bool)
    counts: list[float] = []
    while is_free.any() and len(counts) < most:
        best = np.argmax(np.where(is_free, crowding, -1))
        near = singles[tree.query_ball_point(singles.centres_mm[best], REACH_MM)]
        places_mm.append(np.average(near.centres_mm, 0, _weights(near, singles.centres_mm[best])))
        counts.append(crowding[best])
        is_free[tree.query_ball_point(singles.centres_mm[best], CORES_APART_MM)] = False
    return np.reshape(places_mm, (-1, 2)), np.array(counts)


def crowding_at(singles: Singles, place_mm: Floats) -> float:
    """Return the expected number of singles at a place."""
    return float(_weights(singles, place_mm).sum())


def members(singles: Singles, core_mm: Floats, link_mm: float, least: int) -> Singles:
    """Return the singles that belong to the cluster around a core."""
    is_at_core = np.linalg.norm(singles.centres_mm - core_mm, axis=1) <= link_mm
    needed = np.sort(singles.chances[is_at_core])[-least:].min(initial=LIKELY)
    likely = singles[singles.chances >= np.where(is_at_core, max(needed, POSSIBLE), LIKELY)]
    return likely[linked(likely.centres_mm, core_mm, link_mm)]


def linked(centres_mm: Floats, core_mm: Floats, link_mm: float) -> Mask:
    """Return which points a chain of steps, none longer than `link_mm`, joins to the core."""
    tree = scipy.spatial.KDTree(np.vstack([core_mm, centres_mm]))
    links = tree.query_pairs(link_mm, output_type="ndarray")
    graph = scipy.sparse.coo_array((np.ones(len(links), bool), links.T), shape=(tree.n, tree.n))
    _, labels = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(labels[1:] == labels[0])


def _weights(singles: Singles, place_mm: Floats) -> Floats:
    return singles.chances * _nearness(np.linalg.norm(singles.centres_mm - place_mm, axis=1))


def _nearness(distances_mm: Floats) -> Floats:
    return np.exp(-0.5 * np.square(distances_mm / CORE_MM))
