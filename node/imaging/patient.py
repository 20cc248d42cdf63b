"""What a header says of the patient's density, age and phase of life."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pydicom import Dataset

from node.imaging.attributes import calendar_date, items, numbers, text
from processing.settings import LifePhase
from processing.views import Given

# No attribute holds these, so they are codes in the Acquisition Context Sequence (PS3.3 C.7.6.14).
# CID 6000, each with its retired SRT code.
_DENSITIES = {
    **dict.fromkeys(("129716005", "F-01711"), "a"),
    **dict.fromkeys(("129717001", "F-01712"), "b"),
    **dict.fromkeys(("129718006", "F-01713"), "c"),
    **dict.fromkeys(("129719003", "F-01714"), "d"),
}
# CID 6086.
_LIFE_PHASES: Mapping[str, LifePhase] = {
    "309606002": "premenopause",
    "303111005": "menopause",
    "307429007": "menopause",
    "31351009": "menopause",
    "371036001": "menopause",
}
_LIKELY_AGES = range(1, 121)
_DEFINITELY_PREGNANT = 3  # Pregnancy Status (0010,21C0)


def read_given(dataset: Dataset, by_user: Given) -> Given:
    """Read the header, except for what the user has said."""
    codes = [
        text(code, "CodeValue")
        for item in items(dataset, "AcquisitionContextSequence")
        for code in items(item, "ConceptCodeSequence")
    ]
    density = _only(map(_DENSITIES.get, codes)) or ""
    phase = _only(map(_LIFE_PHASES.get, codes))
    if numbers(dataset, "PregnancyStatus") == [_DEFINITELY_PREGNANT]:
        phase = "pregnancy"
    return Given(
        density=by_user.density or density,
        density_source=by_user.density_source or ("header" if density else ""),
        age_years=_age_years(dataset) if by_user.age_years is None else by_user.age_years,
        life_phase=by_user.life_phase or phase,
    )


def agreed(images: Sequence[Given]) -> Given:
    """Return what holds for a study: the densest category, and whatever else none contradicts."""
    densest = max(images, key=lambda each: each.density, default=Given())
    return Given(
        density=densest.density,
        density_source=densest.density_source,
        age_years=_only(each.age_years for each in images),
        life_phase=_only(each.life_phase for each in images),
    )


def _age_years(dataset: Dataset) -> int | None:
    """Devices write an age of 000Y or 999Y when they do not know it."""
    years = re.fullmatch(r"(\d{1,3}) ?Y?", text(dataset, "PatientAge"))
    if years and int(years[1]) in _LIKELY_AGES:
        return int(years[1])
    born, seen = (calendar_date(dataset, each) for each in ("PatientBirthDate", "StudyDate"))
    if not born or not seen:
        return None
    age = seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
    return age if age in _LIKELY_AGES else None


def _only[T](values: Iterable[T | None]) -> T | None:
    known = {value for value in values if value is not None}
    return known.pop() if len(known) == 1 else None
