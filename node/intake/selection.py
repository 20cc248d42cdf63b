"""The rules that need a whole study, or two copies of one object, to decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations

from node.imaging.views import STANDARD_VIEWS
from node.intake.description import Description
from node.intake.eligibility import Exclusion

TWIN = "raw twin of a presentation image"
CONFLICT = "another image has the same SOP Instance UID"
REJECTED = "named in a rejection note"
PATIENTS_DISAGREE = "its images disagree on the patient"
UNDECODABLE = ""
"""The pixel digest of an image that cannot be decoded."""


@dataclass(frozen=True)
class Selection:
    """A study's objects, in an order that does not depend on their arrival."""

    analysed: list[Description]
    set_aside: list[tuple[Description, str]]

    @property
    def mammograms(self) -> list[Description]:
        """The images that a result speaks of. With none, there is no result."""
        return self.analysed + [each for each, _ in self.set_aside if each.is_mammogram]

    @property
    def has_standard_views(self) -> bool:
        """Whether both CC and both MLO views are there FOR PRESENTATION."""
        return {
            (taken.laterality, taken.view)
            for each in self.analysed
            if (taken := each.acquisition) and not taken.is_raw and set(taken.modifiers) <= {"ID"}
        } >= STANDARD_VIEWS

    @property
    def patients_disagree(self) -> bool:
        """Whether any two images contradict each other on the patient."""
        patients = {each.patient for each in self.mammograms}
        return any(first.contradicts(second) for first, second in combinations(patients, 2))


def select(objects: Sequence[Description]) -> Selection:
    """Decide which of a study's objects are analysed."""
    rejected = {sop_uid for each in objects for sop_uid in each.rejected_uids}
    objects = [
        replace(each, exclusion=Exclusion(REJECTED)) if each.sop_uid in rejected else each
        for each in objects
    ]
    presented = {
        source
        for each in objects
        if each.exclusion is None and not each.is_raw
        for source in each.source_uids
    }
    analysed, set_aside = [], []
    for each in sorted(objects, key=_reading_order):
        if each.exclusion:
            set_aside.append((each, each.exclusion.reason))
        elif each.is_raw and each.sop_uid in presented:
            set_aside.append((each, TWIN))
        else:
            analysed.append(each)
    return Selection(analysed, set_aside)


class Repeat(Enum):
    """What a second object under a known SOP Instance UID is."""

    RESEND = auto()
    REPAIR = auto()
    """A usable copy of an image that was damaged, or had no spacing or a wrong one."""
    CORRECTION = auto()
    CONFLICT = auto()


def classify_repeat(
    known: Description, known_pixels: str, new: Description, new_pixels: str
) -> Repeat:
    """Compare two objects with one UID by their descriptions and pixel digests."""
    is_other_patient = known.patient.contradicts(new.patient)
    # Without pixels to compare, another patient's other study is no evidence of a correction.
    is_unrelated = (
        known_pixels == UNDECODABLE and is_other_patient and known.study_uid != new.study_uid
    )
    if known_pixels not in (new_pixels, UNDECODABLE) or is_unrelated:
        return Repeat.CONFLICT
    if is_other_patient or known.filing != new.filing:
        return Repeat.CORRECTION
    is_improved = known.exclusion is not None or _pixel_size(known) != _pixel_size(new)
    if known_pixels != new_pixels or (is_improved and not new.exclusion):
        return Repeat.REPAIR
    return Repeat.RESEND


def as_conflict(description: Description, *, is_alone: bool) -> Description:
    """Set aside the loser of a conflict. If it is alone in its study, that is still answered."""
    return replace(
        description, exclusion=Exclusion(CONFLICT, is_alone and description.is_mammogram)
    )


def _pixel_size(description: Description) -> tuple[float, float] | None:
    spacing = description.acquisition.spacing if description.acquisition else None
    return (round(spacing.x_mm, 4), round(spacing.y_mm, 4)) if spacing else None


def _reading_order(description: Description) -> tuple[str, bool, str]:
    taken = description.acquisition
    return (
        taken.view if taken else "~",
        bool(taken and taken.laterality != "R"),
        description.sop_uid,
    )
