"""What the rules that sort the iris filter's peaks can speak of."""

from processing.fuzzy.rules import Symptom, Vocabulary

CONVERGENCE = Symptom("convergence", "1")
CONTRAST = Symptom("contrast", "1")
CONSPICUITY = Symptom("conspicuity", "1")
CIRCULARITY = Symptom("circularity", "1")
CORE_AREA = Symptom("core_area", "mm2")
VOCABULARY = Vocabulary(
    (CONVERGENCE, CONTRAST, CONSPICUITY, CIRCULARITY, CORE_AREA),
    ("mass", "tissue"),
    "iris-rules.txt",
)
