"""The assessment of outlines and of malignancy, and a site's calibration."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from node.reports.assessment.wording import site_setting
from processing.assessment.malignancy import malignancy, site_fit, term_agreements
from processing.assessment.scoring import as_shown, tally
from processing.assessment.sizes import outline_agreement
from processing.assessment.truth import trace
from processing.settings import AnalysisSettings
from tests.support.cases import case, lesion, mark, resampler


def targets(cases):
    return resampler(cases), tally(cases, "mass").targets


def test_malignancy_is_read_from_the_marks_and_the_missed_are_counted():
    marked = [(True, 0.9), (True, 0.3), (False, 0.5), (False, 0.1), (None, 0.7)]
    cases = [
        case([lesion(50, 50, is_malignant=truth)], [mark(50, 50, 80, suspicion=suspicion)])
        for truth, suspicion in marked
    ]
    known = malignancy(*targets([*cases, case([lesion(50, 50, is_malignant=True)])]))
    assert (known.roc.area.value, known.size_area.value) == (0.75, 0.5)
    assert (known.missed, known.missed_malignant) == (1, 1)
    assert known.reliability.brier.value == pytest.approx((0.01 + 0.49 + 0.25 + 0.01) / 4)
    assert [(x.mean_forecast, x.share_malignant.value) for x in known.reliability.bins] == [
        (0.1, 0),
        (0.3, 1),
        (0.5, 0),
        (0.9, 1),
    ]
    assert malignancy(*targets(cases[:2])) is None


def test_dice_counts_only_traced_lesions_that_were_found():
    mask = np.zeros((200, 200), bool)
    mask[40:60, 40:60] = True
    traced = lesion(50, 50, traced=trace(mask))
    cases = [case([traced], [mark(50, 50, 9)]), case([traced]), case([lesion(50, 50)])]
    agreement = outline_agreement(*targets(cases))
    assert (agreement.found, agreement.missed) == (1, 1)
    for overlap in (agreement.dice, agreement.disc_dice):
        assert overlap.value == pytest.approx(2 * 100 / 500, abs=0.07)


def test_a_sites_calibration_recovers_the_truth_and_can_be_pasted():
    rng = np.random.default_rng(0)
    cases = []
    for certainty, suspicion in rng.uniform(0.05, 0.95, (1500, 2)):
        is_cancer = rng.random() < expit(0.7 * logit(certainty) + 1.2 * logit(suspicion) - 2)
        truth = [lesion(50, 50, is_malignant=True)] * int(is_cancer)
        # Required whatever its certainty, as if by a rule.
        raised = replace(mark(50, 50, 100 * certainty, suspicion=suspicion), operating_point=0)
        each = case(truth, [raised])
        cases.append(replace(each, result=as_shown(each.result)))
    fit = site_fit(resampler(cases), tally(cases, "mass"), "abc")
    site = AnalysisSettings(**tomllib.loads(site_setting(fit))["analysis"]).masses.calibration
    assert (site.certainty, site.suspicion, site.intercept) == pytest.approx((0.7, 1.2, -2), 0.15)
    assert fit.reliability.brier.value < fit.reliability.brier_of_prevalence
    assert site_fit(resampler(cases[:60]), tally(cases[:60], "mass"), "abc") is None


def test_terms_agree_with_any_that_the_reader_gave():
    said = [("oval", "LOBULATED"), ("round", "OVAL-IRREGULAR"), ("round", "ROUND"), ("", "OVAL")]
    cases = [
        case([lesion(9, 9, description=theirs)], [replace(mark(9, 9, 80), categories={"shape": x})])
        for x, theirs in said
    ]
    [shape] = term_agreements(tally(cases, "mass").targets)
    assert (shape.lesions, shape.named, shape.agreeing, shape.agreeing_by_commonest) == (4, 3, 2, 2)
