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
    in_cad_sr: tuple[str, ...] = ()
    """The quantities that its template there has rows for, in their order."""
    part: str = ""
    """The kind of its children."""
    composite: Code | None = None
    """What it is called there once it is seen in two views."""


@dataclass(frozen=True)
class Measure:
    """A quantity."""

    code: Code
    word: str
    decimals: int
    precedes_geometry: bool = False
    """TID 4006 puts certainty and probability before the centre, and sizes after the outline."""
    is_brief: bool = True
    """Whether a mark's line of text gives it. The measurement report gives all."""


def private(value: str, meaning: str) -> Code:
    """Return a code for what the standard has none for."""
    return Code(value, PRIVATE_SCHEME, meaning)


def _feature(value: str, meaning: str, word: str) -> Measure:
    return Measure(private(value, meaning), word, 2, is_brief=False)


KINDS = {
    # "Mammography breast density" is the standard's name for a mass seen in a single image.
    # Shape and margin beside the sizes are legal, but PixelMed then rejects the sizes.
    "mass": Kind(
        sct(129793001, "Mammography breast density"),
        "masses",
        ("score", "cancer_probability", "long_axis", "short_axis", "area"),
        composite=sct(129788004, "Mammographic breast mass"),
    ),
    # A size beside the count is legal, but PixelMed rejects it; the report's text has it instead.
    "cluster": Kind(
        sct(129769006, "Calcification Cluster"), "clusters", ("score", "count"), "calcification"
    ),
    "calcification": Kind(sct(129770007, "Individual Calcification"), "calcifications"),
    "asymmetry": Kind(sct(129790003, "Asymmetric breast tissue"), "asymmetries"),
}
QUANTITIES = {
    "score": Measure(dcm(111012, "Certainty of Finding"), "certainty", 1, precedes_geometry=True),
    "cancer_probability": Measure(
        dcm(111047, "Probability of cancer"), "probability of cancer", 1, precedes_geometry=True
    ),
    "long_axis": Measure(sct(103339001, "Long axis"), "long axis", 1),
    "short_axis": Measure(sct(103340004, "Short axis"), "short axis", 1),
    "area": Measure(sct(42798000, "Area"), "area", 0, is_brief=False),
    "nipple_distance": Measure(dcm(121242, "Distance from nipple"), "from the nipple", 0),
    "convergence": _feature("M-CONVERGENCE", "Output of the iris filter", "convergence"),
    "contrast": _feature("M-CONTRAST", "Contrast of the core", "contrast"),
    "conspicuity": _feature("M-CONSPICUITY", "Contrast over surrounding texture", "conspicuity"),
    "circularity": _feature("M-CIRCULARITY", "Circularity of the core", "circularity"),
    "core_area": _feature("M-CORE", "Area of the core", "core area"),
    "mass_degree": Measure(private("F-MASS", "Fuzzy mass degree"), "mass degree", 2),
    "tissue_degree": Measure(private("F-TISSUE", "Fuzzy tissue degree"), "tissue degree", 2),
    "count": Measure(dcm(111038, "Number of calcifications"), "count", 0),
    "diameter": Measure(sct(81827009, "Diameter"), "diameter", 1),
    "hull_area": Measure(sct(42798000, "Area"), "hull area", 0, is_brief=False),
    "smallest_area": _feature("C-SMALLEST", "Area of the smallest calcification", "smallest area"),
    "cluster_entropy": _feature("C-ENTROPY", "Entropy of the cluster", "cluster entropy"),
    "mean_contrast": _feature("C-CONTRAST", "Mean contrast of calcifications", "mean contrast"),
    "mean_entropy": _feature("C-MEAN-ENTROPY", "Mean entropy of calcifications", "mean entropy"),
    "sum_entropy": _feature("C-SUM-ENTROPY", "Haralick sum entropy", "sum entropy"),
    "enhanced_peak": _feature("C-PEAK", "Tallest enhanced peak", "enhanced peak"),
    "suspicion": Measure(private("F-SUSPICION", "Suspicion score"), "suspicion", 2),
    "malignant_degree": Measure(
        private("F-MALIGNANT", "Fuzzy malignant degree"), "malignant degree", 2
    ),
    "benign_degree": Measure(private("F-BENIGN", "Fuzzy benign degree"), "benign degree", 2),
    "percent_dense": Measure(dcm(111046, "Percent Fibroglandular Tissue"), "dense area", 0),
    "density_grade": Measure(private("D-GRADE", "Continuous density grade"), "grade", 2),
    "asymmetry_degree": Measure(private("A-DEGREE", "Degree of asymmetry"), "degree", 2),
}
CAUSES = {
    "noise": "image noise",
    "quantisation": "quantisation",
    "pattern": "periodic pattern",
    "device": "device's band",
    "pixel_size": "pixel size",
    "height": "height in the breast",
    "positioning": "positioning",
    "augmentation": "augmentation spread",
    "parameters": "parameters",
    "density": "density bias",
    "window": "choice of window",
}
UNITS = {
    "%": Code("%", "UCUM", "Percent"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm2": Code("mm2", "UCUM", "square millimeter"),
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
DESCRIPTORS: dict[str, tuple[Code, dict[str, Code]]] = {
    "shape": (
        sct(107644003, "Shape"),
        {
            "round": sct(42700002, "Round shape"),
            "oval": sct(84360004, "Ovoid shape (Oval)"),
            "irregular": sct(49608001, "Irregular"),
        },
    ),
    "margin": (
        dcm(111037, "Margins"),
        {
            "circumscribed": sct(129738007, "Circumscribed lesion"),
            "obscured": sct(129740002, "Obscured lesion"),
            "microlobulated": sct(129739004, "Microlobulated lesion"),
            "indistinct": sct(129741003, "Indistinct lesion"),
            "spiculated": sct(129742005, "Spiculated lesion"),
        },
    ),
}
NEVER_SEARCHED = (
    "architectural distortion",
    "skin and nipple changes",
    "lymph nodes",
    "change from priors",
)
