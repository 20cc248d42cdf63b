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


def private(value: str, meaning: str) -> Code:
    """Return a code for what the standard has none for."""
    return Code(value, PRIVATE_SCHEME, meaning)


KINDS = {
    # "Mammography breast density" is the standard's name for a mass seen in a single image.
    "mass": Kind(sct(129793001, "Mammography breast density"), "masses"),
    "asymmetry": Kind(sct(129790003, "Asymmetric breast tissue"), "asymmetries"),
}
QUANTITIES = {
    "score": Measure(dcm(111012, "Certainty of Finding"), "certainty", 1, precedes_geometry=True),
    "diameter": Measure(sct(81827009, "Diameter"), "diameter", 1),
    "percent_dense": Measure(dcm(111046, "Percent Fibroglandular Tissue"), "dense area", 0),
    "density_grade": Measure(private("D-GRADE", "Continuous density grade"), "grade", 2),
    "asymmetry_degree": Measure(private("A-DEGREE", "Degree of asymmetry"), "degree", 2),
}
UNITS = {
    "%": Code("%", "UCUM", "Percent"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "1": Code("1", "UCUM", "no units"),
}
SIDES = {
    "R": sct(73056007, "Right breast"),
    "L": sct(80248007, "Left breast"),
    "B": sct(63762007, "Both breasts"),
}
LATERALITY = sct(272741003, "Laterality")
COMPOSITION = sct(129715009, "Breast composition")
DENSITIES = {
    "a": sct(129716005, "Almost entirely fat"),
    "b": sct(129717001, "Scattered fibroglandular densities"),
    "c": sct(129718006, "Heterogeneously dense"),
    "d": sct(129719003, "Extremely dense"),
}
_HOURS = (
    *(129772004, 129773009, 129774003, 129775002, 129776001, 129777005),
    *(129778000, 129779008, 129780006, 129781005, 129782003, 129783008),
)
# A finding's categories, in the order in which they are said: the concept, and its values.
CATEGORIES: dict[str, tuple[Code, dict[str, Code]]] = {
    "side": (LATERALITY, {"right": SIDES["R"], "left": SIDES["L"]}),
    "half": (
        private("P-HALF", "Side of the nipple line in this view"),
        {
            "upper": sct(264217000, "Superior"),
            "lower": sct(261089000, "Inferior"),
            "outer": sct(49370004, "Lateral"),
            "inner": sct(255561001, "Medial"),
        },
    ),
    "quadrant": (
        dcm(111048, "Quadrant location"),
        {
            "upper outer": sct(76365002, "Upper outer quadrant of breast"),
            "upper inner": sct(77831004, "Upper inner quadrant of breast"),
            "lower outer": sct(33564002, "Lower outer quadrant of breast"),
            "lower inner": sct(19100000, "Lower inner quadrant of breast"),
        },
    ),
    "clock": (
        dcm(111014, "Clockface or region"),
        {f"{n} o'clock": sct(code, f"{n} o'clock position") for n, code in enumerate(_HOURS, 1)}
        | {"central": sct(129786000, "Central region of breast")},
    ),
    "depth": (
        dcm(111020, "Depth"),
        {
            "anterior third": sct(255549009, "Anterior"),
            "middle third": Code("C25569", "NCIt", "Middle"),
            "posterior third": sct(255551008, "Posterior"),
        },
    ),
}
NEVER_SEARCHED = (
    "microcalcifications",
    "architectural distortion",
    "skin and nipple changes",
    "lymph nodes",
    "change from priors",
)
