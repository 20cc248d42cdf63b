"""The paper's seven features of a cluster, S1 to S7, with its assignment of their uncertainty."""

from processing.fuzzy.rules import Symptom, Vocabulary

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
VOCABULARY = Vocabulary(SYMPTOMS, ("malignant", "benign"), "cluster-rules.txt")
