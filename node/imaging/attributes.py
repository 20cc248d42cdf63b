"""Header values as they come from the field: absent, empty, single or multiple."""

import math
import re
from datetime import date
from typing import Any

from pydicom import Dataset, Sequence
from pydicom.datadict import dictionary_VR, keyword_for_tag
from pydicom.multival import MultiValue

# Over twice a 24 x 30 cm film scanned at 0.042 mm.
MOST_PIXELS = 100_000_000
WORD_VRS = frozenset({"AE", "AS", "CS", "LO", "PN", "SH", "ST", "UI"})


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """Return an attribute's values; none if it is absent or empty."""
    value = dataset.get(keyword)
    listed = value if isinstance(value, MultiValue | Sequence | list) else [value]
    return [item for item in listed if item is not None and item != ""]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    """Return a sequence's items; none if it is absent, or was written as something else."""
    return [each for each in values(dataset, keyword) if isinstance(each, Dataset)]


def text(dataset: Dataset, keyword: str) -> str:
    """Return an attribute as text, without padding."""
    return "\\".join(str(value).strip() for value in values(dataset, keyword))


def words(dataset: Dataset) -> dict[str, str]:
    """Return the standard attributes that hold text, names, codes or UIDs, by keyword."""
    keywords = (keyword_for_tag(tag) for tag in dataset.keys())  # noqa: SIM118 (it would decode all)
    return {
        keyword: value
        for keyword in keywords
        if keyword in dataset and dictionary_VR(keyword) in WORD_VRS
        if (value := text(dataset, keyword))
    }


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """Return an attribute's numbers; none unless all are finite numbers."""
    try:
        # Devices set to some locales write decimal commas.
        found = [float(str(value).replace(",", ".")) for value in values(dataset, keyword)]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def whole_number(dataset: Dataset, keyword: str) -> int:
    """Return a count or a status code; 0 if there is none."""
    return int(max(numbers(dataset, keyword), default=0))


def calendar_date(dataset: Dataset, keyword: str) -> date | None:
    """Return a date, or None for an absent or impossible one such as 00000000."""
    digits = re.sub(r"[.-]", "", text(dataset, keyword))
    try:
        return date.fromisoformat(digits) if len(digits) == 8 else None
    except ValueError:
        return None


def clock_time(dataset: Dataset, keyword: str) -> str:
    """Return a time as TM, also from the old form 10:22:33; "" for an impossible one."""
    value = text(dataset, keyword).replace(":", "")
    is_valid = re.fullmatch(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?", value)
    return value if is_valid else ""


def device_name(dataset: Dataset) -> str:
    """Return the make and model of what took an image."""
    return f"{text(dataset, 'Manufacturer')} {text(dataset, 'ManufacturerModelName')}".strip()
