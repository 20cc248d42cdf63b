"""Each device's figures by week, summed as studies are answered."""

from datetime import timedelta

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from node.intake.description import Description
from node.ledger.tables import DeviceWeek, Study
from node.results.document import Document
from processing.records import CATEGORIES, ImageResult

GREY_LEVELS = tuple(round(0.05 * step, 2) for step in range(1, 20))


def tally(session: Session, study: Study, document: Document) -> None:
    """Count each image once, with the first result that searched it."""
    current = study.current
    for sop_uid, result in document.result.images.items():
        image = current[sop_uid]
        if not (image.is_tallied or result.failures):
            image.is_tallied = True
            _add(_week(session, image.description, document), result)


def _week(session: Session, image: Description, document: Document) -> DeviceWeek:
    assert image.acquisition, "it was analysed"
    today = document.created_at.date()
    day = min(image.study_date or today, today)
    keys = {"device": image.acquisition.device, "monday": day - timedelta(days=day.weekday())}
    if week := session.scalar(select(DeviceWeek).filter_by(**keys)):
        return week
    names = (image.attributes.get(each, "") for each in ("Manufacturer", "ManufacturerModelName"))
    week = DeviceWeek(
        **keys,
        model=" ".join(names).strip(),
        images=0,
        marks=0,
        densities=[0] * len(CATEGORIES),
        noise_sums=[0] * len(GREY_LEVELS),
        noise_counts=[0] * len(GREY_LEVELS),
    )
    session.add(week)
    return week


def _add(week: DeviceWeek, result: ImageResult) -> None:
    week.images, week.marks = week.images + 1, week.marks + len(result.required_marks)
    if result.density:
        is_own = np.equal(CATEGORIES, result.density.category)
        week.densities = np.add(week.densities, is_own).tolist()
    if noise := result.noise:
        sigmas = np.interp(GREY_LEVELS, noise.grey_levels, noise.sigmas, np.nan, np.nan)
        week.noise_sums = np.add(week.noise_sums, np.nan_to_num(sigmas)).tolist()
        week.noise_counts = np.add(week.noise_counts, np.isfinite(sigmas)).tolist()
