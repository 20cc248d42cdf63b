"""The rules that need a whole study, or two copies of one object, to decide."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import Enum, auto

from node.imaging.views import STANDARD_VIEWS
from node.intake.description import Description

TWIN = "raw twin of a presentation image"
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
        """Whether the IDs differ, or any other part of the identity that two images both give."""
        patients = [astuple(each.patient) for each in self.mammograms]
        ids, *others = zip(*patients, strict=True) if patients else [()]
        return len(set(ids)) > 1 or any(len(set(filter(None, part))) > 1 for part in others)


def select(objects: Sequence[Description]) -> Selection:
    """Decide which of a study's objects are analysed."""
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
    """A usable copy of an image that was damaged or lacked what the analysis needs."""
    CORRECTION = auto()
    CONFLICT = auto()


def classify_repeat(
    known: Description, known_pixels: str, new: Description, new_pixels: str
) -> Repeat:
    """Compare two objects with one UID by their descriptions and pixel digests."""
    if known_pixels not in (new_pixels, UNDECODABLE):
        return Repeat.CONFLICT
    if known.filing != new.filing:
        return Repeat.CORRECTION
    if known_pixels != new_pixels or (known.exclusion and not new.exclusion):
        return Repeat.REPAIR
    return Repeat.RESEND


def _reading_order(description: Description) -> tuple[str, bool, str]:
    taken = description.acquisition
    return (
        taken.view if taken else "~",
        bool(taken and taken.laterality != "R"),
        description.sop_uid,
    )
