"""One truth from several readers (Mencattini and Salmeri, 5.4). Half of the votes is enough."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import astuple, replace

import numpy as np

from processing.assessment.truth import Box, Lesion, Polygon, fill, trace
from processing.images import Mask


def voted_mask(masks: Sequence[Mask]) -> Mask:
    """Return the pixels that at least half of the masks hold."""
    return np.asarray(2 * np.sum(masks, axis=0, dtype=np.uint16) >= len(masks))


def voted_label[T: Hashable](labels: Iterable[T | None]) -> T | None:
    """Return the commonest label; a tie leaves it unknown."""
    ranked = Counter(label for label in labels if label is not None).most_common(2)
    is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return ranked[0][0] if ranked and not is_tie else None


def voted_kinds(opinions: Sequence[frozenset[str]]) -> frozenset[str]:
    """Return the kinds of finding that at least half of the readers name."""
    votes = Counter(kind for kinds in opinions for kind in kinds)
    return frozenset(kind for kind, count in votes.items() if 2 * count >= len(opinions))


def voted_lesions(marked: Sequence[Lesion], reader_count: int) -> tuple[Lesion, ...]:
    """Merge the readers' marks of one lesion, and drop those that too few readers made.

    A lesion that names no reader is taken as proven, and is kept.
    """
    groups: list[list[Lesion]] = []
    # A fixed order, so that the order of the table's rows does not matter.
    for lesion in sorted(marked, key=lambda each: (sorted(each.readers), astuple(each.box))):
        matches = [group for group in groups if _belongs(lesion, group)]
        if matches:
            min(matches, key=lambda group: _distance(lesion, group[0])).append(lesion)
        else:
            groups.append([lesion])
    kept = (group for group in groups if not group[0].readers or 2 * len(group) >= reader_count)
    return tuple(_merged(group) for group in kept)


def _belongs(lesion: Lesion, group: list[Lesion]) -> bool:
    return (
        bool(lesion.readers)
        and all(other.kind == lesion.kind and other.readers != lesion.readers for other in group)
        and any(
            other.box.contains(lesion.box.centre) or lesion.box.contains(other.box.centre)
            for other in group
        )
    )


def _distance(a: Lesion, b: Lesion) -> float:
    return float(np.linalg.norm(np.subtract(a.box.centre, b.box.centre)))


def _merged(group: list[Lesion]) -> Lesion:
    readers = frozenset().union(*(lesion.readers for lesion in group))
    if len(group) == 1 or not group[0].readers:
        return replace(group[0], readers=readers)
    cores = [lesion.core for lesion in group if lesion.core]
    outlines = [lesion.outlines for lesion in group if lesion.traced]
    traced: tuple[Polygon, ...] = ()
    if outlines:
        width, height = np.concatenate([part for parts in outlines for part in parts]).max(axis=0)
        traced = trace(voted_mask([fill(o, (int(height) + 1, int(width) + 1)) for o in outlines]))
    return Lesion(
        kind=group[0].kind,
        box=_median_box([lesion.box for lesion in group]),
        is_malignant=voted_label(lesion.is_malignant for lesion in group),
        traced=traced,
        core=_median_box(cores) if cores else None,
        description=voted_label(each.description or None for each in group) or "",
        readers=readers,
        origin=group[0].origin,
    )


def _median_box(boxes: list[Box]) -> Box:
    return Box(*np.median([astuple(box) for box in boxes], axis=0).tolist())
