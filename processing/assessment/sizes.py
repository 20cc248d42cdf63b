"""How the CAD's sizes compare with the truth's. Monte Carlo trials cannot see such a bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from processing.assessment.scoring import Target


@dataclass(frozen=True)
class SizeAgreement:
    """The longer side of the box around a required mark, over that of its lesion's box."""

    lesions: int
    median_ratio: float
    ratio_percentile_5: float
    ratio_percentile_95: float


def size_agreement(targets: Sequence[Target]) -> SizeAgreement | None:
    """Compare each marked lesion with its strongest mark; None if no lesion has a size and one."""
    ratios = [
        (np.ptp(mark.geometry.outline, axis=0) * target.case.spacing_mm).max() / true_mm
        for target in targets
        if (mark := target.best)
        and mark.is_required
        and (true_mm := target.case.size_mm(target.lesion))
    ]
    if not ratios:
        return None
    return SizeAgreement(len(ratios), *np.percentile(ratios, [50, 5, 95]).round(3).tolist())
