"""The images of a labelled folder that can be assessed, numbered so that none is named."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from pydicom import dcmread

from node.datasets.folder import LabelledImage, anatomy_by_reader, true_anatomy
from node.errors import InputError
from node.imaging.acquisition import Acquisition
from node.imaging.attributes import device_name, whole_number
from node.intake.description import Description, describe
from node.intake.eligibility import Policy
from node.intake.selection import select
from processing.assessment.reference import agreement
from processing.assessment.scoring import Case
from processing.assessment.truth import KINDS
from processing.images import Mask
from processing.records import ImageResult

UNKNOWN_TRUTH = "its truth is unknown"


@dataclass(frozen=True)
class Member:
    """An image with what its header says."""

    number: int
    image: LabelledImage
    description: Description | None
    """None if the header is unreadable."""
    problem: str = ""
    shape: tuple[int, int] = (0, 0)
    device: str = ""

    @property
    def acquisition(self) -> Acquisition | None:
        """How it was taken, if its header says."""
        return self.description.acquisition if self.description else None

    def true_anatomy(self) -> dict[str, Mask]:
        """Return its masks, which must have its size."""
        masks = true_anatomy(self.image)
        for part, mask in masks.items():
            if all(self.shape) and mask.shape != self.shape:
                raise InputError(f"the {part} mask of {self.image.name} is not of its size")
        return masks

    def case(self, result: ImageResult) -> Case:
        """Put its truth beside an analysis."""
        spacing = self.acquisition.spacing if self.acquisition else None
        spacing_mm = (spacing.x_mm, spacing.y_mm) if spacing else None
        side = self.acquisition.laterality if self.acquisition else ""
        return Case(
            self.number, self.image.truth, result, self.shape, spacing_mm, self.device, side
        )


@dataclass(frozen=True)
class Cohort:
    """Every listed image is either a member or left out."""

    members: list[Member]
    left_out: list[tuple[Member, str]]


@dataclass(frozen=True)
class AnatomyAgreement:
    """One reader's masks of one part against the vote of all."""

    part: str
    reader: str
    images: int
    mean_dice: float


def gather(images: Sequence[LabelledImage], policy: Policy) -> Cohort:
    """Read the headers, and leave out what the node would not analyse or what has no truth."""
    listed = [_member(number, image, policy) for number, image in enumerate(images, 1)]
    selection = select([each.description for each in listed if each.description])
    reasons = {id(description): reason for description, reason in selection.set_aside}
    cohort = Cohort([], [])
    for each in listed:
        if reason := reasons.get(id(each.description)) if _has_truth(each.image) else UNKNOWN_TRUTH:
            cohort.left_out.append((each, reason))
        else:
            _check_boxes(each)
            each.true_anatomy()  # now, and not after the analysis
            cohort.members.append(each)
    return cohort


def studies_of(members: Sequence[Member]) -> list[dict[str, Member]]:
    """Group the readable images by the table's study or, if that is blank, the header's."""
    studies: dict[tuple[str, str], dict[str, Member]] = defaultdict(dict)
    for member in members:
        if (header := member.description) and member.acquisition:
            truth = member.image.truth
            key = f"{header.sop_uid} {member.number}"  # sorts as the node's keys do
            studies[truth.patient, truth.study or header.study_uid][key] = member
    return list(studies.values())


def anatomy_agreement(members: Sequence[Member]) -> tuple[AnatomyAgreement, ...]:
    """Merge the readers' masks by vote, wherever an image has several, and compare each with it."""
    dice = defaultdict(list)
    for member in members:
        for part, masks in anatomy_by_reader(member.image):
            for reader, overlap in agreement(masks).items() if len(masks) > 1 else ():
                dice[part, reader].append(overlap)
    return tuple(
        AnatomyAgreement(*key, len(each), round(mean(each), 4))
        for key, each in sorted(dice.items())
    )


def _has_truth(image: LabelledImage) -> bool:
    answers = [image.truth.is_malignant, *map(image.truth.shows, KINDS)]
    has_tissue = bool(image.truth.density) or any(image.anatomy.values())
    return has_tissue or any(answer is not None for answer in answers)


def _member(number: int, image: LabelledImage, policy: Policy) -> Member:
    try:
        description, _ = describe(image.path, policy)
    except InputError as error:
        return Member(number, image, None, str(error))
    header = dcmread(image.path, stop_before_pixels=True)
    rows, columns = (whole_number(header, side) for side in ("Rows", "Columns"))
    return Member(number, image, description, shape=(rows, columns), device=device_name(header))


def _check_boxes(member: Member) -> None:
    """Boxes in another image's coordinates would pass for misses."""
    rows, columns = member.shape
    for lesion in member.image.truth.lesions if rows and columns else ():
        box = lesion.box
        if box.x0 > columns or box.y0 > rows or min(box.x1, box.y1) < 0:
            raise InputError(
                f"{lesion.origin}: the box lies outside {member.image.name}, "
                f"which has {columns} columns and {rows} rows"
            )
