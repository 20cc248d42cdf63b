"""The anatomy and the density of one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.special import expit

from processing.anatomy import encoding
from processing.anatomy.breast import GRID_MM, Breast
from processing.anatomy.density import KIND as DENSITY
from processing.anatomy.density import coarseness, density_grade
from processing.anatomy.disc import mixture_disc
from processing.anatomy.encoding import PIXEL_MM, shrunk
from processing.anatomy.layout import SMALLEST_TISSUE_MM2, Layout
from processing.anatomy.model import POSES, AnatomyModel
from processing.anatomy.pectoral import shows_muscle
from processing.anatomy.tissue import TissueMap, fat_level, storable
from processing.images import Mammogram, Mask, Pixels, UnusableImageError
from processing.outlines import Patch, outlines_mm
from processing.polygons import as_outline
from processing.quantities import DENSITY_GRADE, PERCENT_DENSE, Quantity
from processing.records import CATEGORIES, Anatomy, Geometry
from processing.settings import AnalysisSettings
from processing.uncertainty.sources import OF_DENSITY
from processing.uncertainty.subjects import Subject
from processing.windows import Measurement, Window

KIND = "anatomy"
# The skin, and the brightness beside the muscle and the detector's edges, are not gland.
SKIN_MM, BORDER_MM = 4.0, 2.4
SMALLEST_ISLAND_MM2 = 25.0
# A whole breast may graze the detector's front edge, and its sides for this share of its depth.
LONGEST_FRONT_CONTACT_MM, LONGEST_SIDE_CONTACT = 45.0, 0.8
# On an oblique view the axilla always leaves by the top, but at least this far above the nipple.
LEAST_AXILLA_HEIGHT_MM = 50.0
SHALLOWEST_BREAST_MM = 25.0

_UNITS = {PERCENT_DENSE: "%", DENSITY_GRADE: "1"}


@dataclass(frozen=True)
class Survey:
    """Looks at one image once; its properties share that look."""

    mammogram: Mammogram
    breast: Breast
    implant: Mask | None
    model: AnatomyModel
    settings: AnalysisSettings

    @property
    def anatomy(self) -> Anatomy:
        """The outlines."""
        layout, in_source = self._layout, self._patch.in_source
        _, dense = self._read(self._window_with_fat, layout.maps)
        islands = layout.enlarged((dense * self._tissue).astype(np.float32)) > 0.5
        return Anatomy(
            breast=in_source(outlines_mm(layout.body, GRID_MM)[0]),
            pectoral=in_source(layout.muscle_outline_mm),
            nipple=None if self.is_cut_off else in_source(layout.frame.nipple_mm)[0],
            dense=tuple(map(in_source, outlines_mm(islands, GRID_MM, SMALLEST_ISLAND_MM2))),
            implant=self._implant_geometry(),
        )

    @property
    def hides_implant(self) -> bool:
        """Whether the header declares an implant that was not found."""
        return self.mammogram.has_implant and self.implant is None

    def charted(self, breast: Breast) -> Breast:
        """Return the breast that is searched, with its muscle and its nipple."""
        layout, (rows, columns) = self._layout, self._extent
        muscle = np.zeros_like(breast.mask)
        muscle[self._extent] = layout.enlarged(layout.muscle) > 0.5
        x_mm, y_mm = layout.frame.nipple_mm
        nipple_mm = x_mm + columns.start * GRID_MM, y_mm + rows.start * GRID_MM
        return replace(breast, muscle=muscle, nipple_mm=None if self.is_cut_off else nipple_mm)

    @cached_property
    def is_cut_off(self) -> bool:
        """Whether much of the breast lies beyond the detector, as in the tiles of a large one."""
        body = np.zeros_like(self.breast.mask)
        body[self._extent] = self._layout.body
        depth_px, (_, nipple_y_mm) = body.any(axis=0).sum(), self._layout.frame.nipple_mm
        has_axilla = self._layout.may_show_muscle and nipple_y_mm >= LEAST_AXILLA_HEIGHT_MM
        sides = [body[-2]] if has_axilla else [body[1], body[-2]]
        return bool(
            body[:, -2].sum() * GRID_MM > LONGEST_FRONT_CONTACT_MM
            or max(side.sum() for side in sides) > LONGEST_SIDE_CONTACT * depth_px
            or depth_px * GRID_MM < SHALLOWEST_BREAST_MM
        )

    @property
    def density(self) -> Subject | None:
        """The dense area and the grade; None unless the whole breast is in view."""
        if self.is_cut_off or self.hides_implant:
            return None
        values, _ = self._read(self._window_with_fat, self._layout.maps)
        cuts = {DENSITY_GRADE: self.model.scale.nearest_cut(values[DENSITY_GRADE])}
        quantities = tuple(Quantity(n, _UNITS[n], x, cuts.get(n)) for n, x in values.items())
        return Subject(
            DENSITY, DENSITY, quantities, self._window_with_fat, self._measure, OF_DENSITY
        )

    @cached_property
    def tissue_map(self) -> TissueMap:
        """What is kept for the comparison with other images."""
        layout, pixels = self._layout, self._window.pixels
        side = 2 * round(BORDER_MM / PIXEL_MM) + 1
        inner = cv2.erode(
            self._tissue.view(np.uint8), np.ones((side, side), np.uint8), borderValue=(0,)
        )
        compared = (inner > 0) & (layout.skin_depth_mm > SKIN_MM)
        if compared.sum() * PIXEL_MM**2 < SMALLEST_TISSUE_MM2:
            raise UnusableImageError("too little tissue is in view")
        fat = fat_level(pixels, compared, layout.maps[2] > 0, layout.skin_depth_mm)
        body = shrunk(layout.body) > 0.5
        return TissueMap(
            storable(pixels, body), storable(fat, body), body, compared, layout.frame, self._patch
        )

    def _measure(self, windows: Sequence[Window]) -> list[Measurement]:
        return [
            Measurement(self._read(each, self.model.maps(each.pixels, self._cover, each.poses))[0])
            for each in windows
        ]

    def _read(self, window: Window, maps: Pixels) -> tuple[dict[str, float], Mask]:
        """Return the density's values and the dense area."""
        breast, muscle, dense, votes = maps
        weights = expit(breast) * expit(-muscle if self._layout.may_show_muscle else np.inf)
        weights = weights * (window.mask & ~self._implant_cover) + 1e-9
        vote, share = (np.average(each, weights=weights) for each in (votes, expit(dense)))
        grade, is_dense = density_grade(float(vote), float(share), self._coarseness), dense > 0
        if self.settings.density.method == "mixture":
            category = CATEGORIES[int(self.model.scale.categories(grade))]
            kept, tuning = self.tissue_map, self.settings.asymmetry.tuning
            is_dense = mixture_disc(window.above_fat, kept.compared, category, tuning)
        percent = 100 * float(np.average(is_dense, weights=weights))
        return {PERCENT_DENSE: round(percent, 3), DENSITY_GRADE: round(grade, 4)}, is_dense

    def _implant_geometry(self) -> Geometry | None:
        if self.implant is None:
            return None
        x_mm, y_mm = ((np.argwhere(self.implant).mean(axis=0)[::-1] + 0.5) * GRID_MM).tolist()
        outline = as_outline(outlines_mm(self.implant, GRID_MM)[0])
        return Patch.of(self.mammogram).geometry_in_source(Geometry((x_mm, y_mm), outline))

    @cached_property
    def _extent(self) -> tuple[slice, slice]:
        return encoding.extent(self.breast.mask)

    @cached_property
    def _patch(self) -> Patch:
        rows, columns = self._extent
        return Patch.of(self.mammogram, (columns.start * GRID_MM, rows.start * GRID_MM))

    @cached_property
    def _shown(self) -> Breast:
        """The network has never seen an implant, so it is shown plain tissue in its place."""
        pixels, mask = self.breast.pixels, self.breast.mask
        if self.implant is not None:
            pixels = np.where(self.implant, np.median(pixels[mask & ~self.implant]), pixels)
        return replace(self.breast, pixels=pixels[self._extent], mask=mask[self._extent])

    @cached_property
    def _cover(self) -> Pixels:
        return shrunk(self._shown.mask)

    @cached_property
    def _implant_cover(self) -> Mask:
        if self.implant is None:
            return np.zeros(self._cover.shape, bool)
        return shrunk(self.implant[self._extent]) > 0

    @cached_property
    def _tissue(self) -> Mask:
        return self._layout.tissue & ~self._implant_cover

    @cached_property
    def _coarseness(self) -> float:
        compared = self._layout.enlarged(self.tissue_map.compared.astype(np.float32)) > 0.99
        return coarseness(self._shown.pixels, compared)

    @cached_property
    def _window(self) -> Window:
        pixels = shrunk(self._shown.pixels)
        return Window(pixels, self._cover > 0.5, PIXEL_MM, (0, 0), (0, 1), POSES)

    @cached_property
    def _window_with_fat(self) -> Window:
        return replace(self._window, fat=self.tissue_map.fat)

    @cached_property
    def _layout(self) -> Layout:
        maps = self.model.maps(self._window.pixels, self._cover, POSES)
        return Layout(self._shown, maps, shows_muscle(self.mammogram.view))
