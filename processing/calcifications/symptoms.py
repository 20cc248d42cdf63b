"""The paper's seven features of a cluster, S1 to S7, with its assignment of their uncertainty."""

from functools import cache
from importlib.resources import files

from processing.fuzzy.rules import Symptom

COUNT = Symptom("count", "1", is_systematic=True)
SMALLEST_AREA = Symptom("smallest_area", "mm2", is_systematic=True)
HULL_AREA = Symptom("hull_area", "mm2", is_systematic=True)
CLUSTER_ENTROPY = Symptom("cluster_entropy", "1")
MEAN_CONTRAST = Symptom("mean_contrast", "1")
MEAN_ENTROPY = Symptom("mean_entropy", "1")
SUM_ENTROPY = Symptom("sum_entropy", "1")
SYMPTOMS = (
    *(COUNT, SMALLEST_AREA, HULL_AREA),
    *(CLUSTER_ENTROPY, MEAN_CONTRAST, MEAN_ENTROPY, SUM_ENTROPY),
)
RULES_FILE = "cluster-rules.txt"


@cache
def shipped_rules() -> str:
    """Return the text of the rules that come with the package."""
    return (files("processing") / "models" / RULES_FILE).read_text(encoding="utf-8")
