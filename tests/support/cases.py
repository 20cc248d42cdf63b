"""Hand-made truths and results, and a small labelled folder."""

from itertools import count

from node.datasets.synthetic import MASSES_MM
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case
from processing.assessment.truth import Box, Lesion, Truth
from processing.quantities import COMBINED, Quantity
from processing.records import Finding, Geometry, ImageResult, Outcome, Status
from tests.support.images import SPACING_MM, as_bytes, study

THRESHOLD = 50
_numbers = count(1)


def lesion(x, y, kind="mass", **more):
    return Lesion(kind, Box(x - 10, y - 10, x + 10, y + 10), **more)


def mark(x, y, score, trials=(), suspicion=0.5):
    outline = ((x - 5, y - 5), (x + 5, y - 5), (x + 5, y + 5), (x - 5, y + 5))
    quantity = Quantity(
        "score", "%", score, THRESHOLD, samples={COMBINED: trials} if trials else {}
    )
    quantities = quantity, Quantity("suspicion", "1", suspicion)
    return Finding("mass-1", "mass", Geometry((x, y), outline), quantities, int(score < THRESHOLD))


def case(lesions=(), marks=(), failed=False, **truth):
    number = next(_numbers)
    known = {
        "patient": f"P{number}",
        "study": "",
        "kinds": frozenset(each.kind for each in lesions),
    }
    outcome = Outcome("mass", Status.FAILED if failed else Status.DONE)
    score = max((each.score for each in marks), key=lambda q: q.estimate, default=None)
    result = ImageResult((outcome,), tuple(marks), score)
    return Case(number, Truth(lesions=tuple(lesions), **known | truth), result, (200, 200), (1, 1))


def resampler(cases, trials=0, coverage=0.9):
    return Resampler.of(cases, trials, coverage)


def labelled_folder(folder):
    """One patient's four views; the truth has both masses, and a third that is not there."""
    (folder / "images").mkdir(parents=True)
    images = ["file,patient,study,laterality,view,split,density,findings,malignant"]
    lesions = ["file,kind,x0,y0,x1,y1,malignant"]
    boxes = {view: (x / SPACING_MM, y / SPACING_MM) for view, (x, y) in MASSES_MM.items()}
    boxes["R", "CC"] = (600, 700)
    views = [("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO")]
    for view, image in zip(
        views, study(PatientID="SECRET1", PatientName="SECRET^NAME"), strict=True
    ):
        file = "images/SECRET_{}_{}.dcm".format(*view)
        (folder / file).write_bytes(as_bytes(image))
        truth = "mass,1" if view in boxes else "none,0"
        images.append(f"{file},SECRET1,SECRET2,{view[0]},{view[1]},test,b,{truth}")
        if view in boxes:
            x, y = boxes[view]
            lesions.append(f"{file},mass,{x - 40.5},{y - 40.5},{x + 40.5},{y + 40.5},1")
    (folder / "images.csv").write_text("\n".join(images) + "\n")
    (folder / "lesions.csv").write_text("\n".join(lesions) + "\n")
    return folder
