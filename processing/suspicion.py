"""From each mark's suspicion to that of an image, and to a site's probability of cancer."""

from dataclasses import replace

from processing.logistic import Linear, log_odds
from processing.quantities import CANCER_PROBABILITY, SCORE, SUSPICION, Quantity
from processing.records import Finding, ImageResult
from processing.settings import SiteCalibration
from processing.uncertainty.budget import derived, highest


def image_score(image: ImageResult, coverage: float) -> Quantity | None:
    """Return the highest certainty times suspicion, so that a lesion seen twice counts once."""
    nothing = Quantity(SUSPICION, "1", 0)
    weighted = [
        derived(
            nothing, lambda score, own: score / 100 * own, _certainty_and_suspicion(x), coverage
        )
        for x in image.findings
        if SUSPICION in x.estimates
    ]
    return highest([*weighted, nothing], coverage) if image.was_searched else None


def site_features(certainty: float, suspicion: float) -> dict[str, float]:
    """Return what a site's calibration weighs."""
    return {SCORE: log_odds(certainty / 100), SUSPICION: log_odds(suspicion)}


def with_cancer_probability(mark: Finding, site: SiteCalibration, coverage: float) -> Finding:
    """Add how often such a mark was a cancer among the site's own cases."""
    fitted = Linear({SCORE: site.certainty, SUSPICION: site.suspicion}, site.intercept)
    chance = derived(
        Quantity(CANCER_PROBABILITY, "%", 0),
        lambda *values: 100 * fitted.probability(site_features(*values)),
        _certainty_and_suspicion(mark),
        coverage,
    )
    return replace(mark, quantities=(*mark.quantities, chance))


def _certainty_and_suspicion(finding: Finding) -> list[Quantity]:
    return [finding.score, finding.quantity(SUSPICION)]
