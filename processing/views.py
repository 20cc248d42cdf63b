"""A study's analysed images, and which of them the work on breasts and pairs takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from processing.anatomy.tissue import TissueMap
from processing.records import ImageResult, Outcome, Point, Status
from processing.settings import LifePhase

SIDES = ("R", "L")
SIDE_NAMES = {"R": "right", "L": "left"}
PAIRED_VIEWS = ("CC", "MLO")
DISPLACED = "ID"
# Good positioning keeps two views' nipple lines within a tenth; this allows for poor positioning.
LEAST_DEPTH_RATIO = 0.55


@dataclass(frozen=True)
class Exposure:
    """How an image was taken. Empty text means unknown."""

    side: str
    view: str
    modifiers: tuple[str, ...] = ()
    is_partial: bool = False
    is_raw: bool = False
    declares_implant: bool = False
    is_oriented: bool = True
    """Whether the header says which way up it is."""
    taken_at: str = ""
    """Sorts as time does."""


@dataclass(frozen=True)
class Given:
    """What the header or the user says of the patient. Empty means unknown."""

    density: str = ""
    density_source: str = ""
    age_years: int | None = None
    life_phase: LifePhase | None = None


@dataclass(frozen=True)
class View:
    """An image with its analysis."""

    key: str
    exposure: Exposure
    result: ImageResult
    tissue: TissueMap | None = None

    @property
    def name(self) -> str:
        """Such as "L MLO"."""
        return f"{self.exposure.side} {self.exposure.view}"

    @property
    def tissue_map(self) -> TissueMap:
        """That of a view for which `shortfall` is None."""
        assert self.tissue, "an image with anatomy has one"
        return self.tissue

    @property
    def depth_mm(self) -> float:
        """The length of its nipple line."""
        return self.tissue_map.frame.depth_mm

    def from_nipple_mm(self, point: Point) -> complex:
        """Return how far a point lies forwards of the nipple, and 1j times away from the axilla."""
        tissue = self.tissue_map
        return complex(tissue.frame.located(tissue.patch.in_mm(point))) - self.depth_mm

    @property
    def is_upright(self) -> bool:
        """Whether its top is known to be the axilla's side; a muscle shows that too."""
        return self.exposure.is_oriented or bool(
            self.result.anatomy and self.result.anatomy.pectoral
        )

    @property
    def has_implant(self) -> bool:
        """Whether an implant hides some of it."""
        return bool(self.result.anatomy and self.result.anatomy.implant)

    @property
    def is_whole(self) -> bool:
        """Whether an analysis of the whole breast can use it."""
        return self.shortfall(kind="") is None

    def shortfall(self, kind: str) -> Outcome | None:
        """Return why an analysis of the whole breast cannot use it, or None if one can."""
        anatomy = self.result.anatomy
        if anatomy is None or self.tissue is None:
            what = "anatomy" if self.result.was_searched else "image"
            return Outcome(kind, Status.FAILED, f"the {self.name} {what} failed")
        if self.exposure.declares_implant and not anatomy.implant:
            return Outcome(kind, Status.SKIPPED, f"the implant in the {self.name} was not found")
        if self.exposure.is_partial or anatomy.nipple is None:
            return Outcome(kind, Status.SKIPPED, f"the {self.name} shows only part of the breast")
        return None


def with_tiles_flagged(views: Sequence[View]) -> list[View]:
    """A tile from the front of a breast looks whole; only a deeper view of it shows otherwise."""

    def breast(view: View) -> tuple[str, bool]:
        return view.exposure.side, DISPLACED in view.exposure.modifiers

    whole = [view for view in views if view.exposure.side in SIDES and view.is_whole]
    deepest_mm = {breast(view): view.depth_mm for view in sorted(whole, key=lambda v: v.depth_mm)}
    tiles = {v.key for v in whole if v.depth_mm < LEAST_DEPTH_RATIO * deepest_mm[breast(v)]}
    return [
        replace(view, exposure=replace(view.exposure, is_partial=True))
        if view.key in tiles
        else view
        for view in views
    ]


def chosen_views(views: Iterable[View]) -> dict[tuple[str, str], View]:
    """Take one image for each side and standard view.

    Usable and whole before not, implant-displaced before not, then the latest, then by key.
    """

    def preference(view: View) -> tuple[bool, bool, bool, str, str]:
        taken = view.exposure
        is_displaced = DISPLACED in taken.modifiers
        return view.is_whole, is_displaced, not taken.is_raw, taken.taken_at, view.key

    return {
        (taken.side, taken.view): view
        for view in sorted(views, key=preference)
        if (taken := view.exposure).side in SIDES
        and taken.view in PAIRED_VIEWS
        and set(taken.modifiers) <= {DISPLACED}
    }
