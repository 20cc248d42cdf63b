"""The one table from kinds and quantities to DICOM codes and words.

A stage's findings appear in every result once they have rows here.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Code(NamedTuple):
    """A coded concept."""

    value: str
    scheme: str
    meaning: str


def dcm(value: int, meaning: str) -> Code:
    """Return a code of the DICOM Controlled Terminology."""
    return Code(str(value), "DCM", meaning)


def sct(value: int | str, meaning: str) -> Code:
    """Return a SNOMED CT code."""
    return Code(str(value), "SCT", meaning)


PRIVATE_SCHEME = "99MAMMOCAD"


@dataclass(frozen=True)
class Kind:
    """A kind of finding."""

    code: Code
    plural: str


@dataclass(frozen=True)
class Measure:
    """A quantity."""

    code: Code
    word: str
    decimals: int
    precedes_geometry: bool = False
    """TID 4006 puts certainty and probability before the centre, and sizes after the outline."""


# "Mammography breast density" is the standard's name for a mass seen in a single image.
KINDS = {"mass": Kind(sct(129793001, "Mammography breast density"), "masses")}
QUANTITIES = {
    "score": Measure(dcm(111012, "Certainty of Finding"), "certainty", 1, precedes_geometry=True),
    "diameter": Measure(sct(81827009, "Diameter"), "diameter", 1),
}
UNITS = {"%": Code("%", "UCUM", "Percent"), "mm": Code("mm", "UCUM", "millimeter")}
SIDES = {
    "R": sct(73056007, "Right breast"),
    "L": sct(80248007, "Left breast"),
    "B": sct(63762007, "Both breasts"),
}
NEVER_SEARCHED = (
    "microcalcifications",
    "asymmetry",
    "architectural distortion",
    "skin and nipple changes",
    "lymph nodes",
    "change from priors",
)
