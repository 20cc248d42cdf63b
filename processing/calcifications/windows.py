"""What the cluster stage looks at: the whole breast, and a window around each crowded place."""

import cv2
import numpy as np

from processing.anatomy.breast import Breast, distance_mm
from processing.calcifications.singles import Field
from processing.images import Floats, Mammogram, Pixels
from processing.polygons import as_outline
from processing.records import Geometry, NoiseModel
from processing.windows import POSES, Window

# Finer scans show nothing more, and would only cost time.
FINEST_MM = 0.05
# The skin line and the rim of an implant are as sharp as a calcification.
SKIN_MM = 1.5
# A window holds the network's view at any angle, and the texture around the outermost member.
LEAST_REACH_MM, SURROUNDINGS_MM = 10.0, 4.0


def enhanced_image(mammogram: Mammogram, noise: NoiseModel) -> Pixels:
    """Return a whole image denoised and enhanced, in square pixels."""
    pixel_mm = _pixel_mm(mammogram)
    pixels = mammogram.resampled(pixel_mm)
    return Field(pixels, np.ones(pixels.shape, bool), pixel_mm, noise).wavelets.enhanced


def searched_field(mammogram: Mammogram, breast: Breast, noise: NoiseModel) -> tuple[Field, Floats]:
    """Return the box around the tissue in square pixels, and the (x, y) of its corner."""
    pixel_mm = _pixel_mm(mammogram)
    pixels = mammogram.resampled(pixel_mm)
    zoom = breast.spacing_mm / pixel_mm
    x, y, width, height = (int(n * zoom) for n in cv2.boundingRect(breast.mask.view(np.uint8)))
    inside = pixels[y : y + height + 1, x : x + width + 1]
    coarse_from_fine = np.array([[1, 0, x + 0.5 - zoom / 2], [0, 1, y + 0.5 - zoom / 2]]) / zoom
    depths_mm = cv2.warpAffine(
        np.minimum(distance_mm(breast.mask), 2 * SKIN_MM),
        coarse_from_fine,
        inside.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    field = Field(np.ascontiguousarray(inside), depths_mm > SKIN_MM, pixel_mm, noise)
    return field, np.array([x, y]) * pixel_mm


def window_around(field: Field, corner_mm: Floats, core_mm: Floats, members_mm: Floats) -> Window:
    """Cut a square with the core in its middle."""
    reach_mm = max(np.abs(members_mm - core_mm).max() + SURROUNDINGS_MM, LEAST_REACH_MM)
    reach, middle = round(reach_mm / field.pixel_mm), (core_mm / field.pixel_mm).astype(int)
    rows, columns = (np.arange(-reach, reach + 1) + each for each in middle[::-1])
    height, width = field.mask.shape
    area = np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))
    is_in_image = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
    x_mm, y_mm = (corner_mm + (middle + 0.5) * field.pixel_mm).tolist()
    mask = field.mask[area] & is_in_image
    return Window(
        field.pixels[area], mask, field.pixel_mm, (x_mm, y_mm), (0, 1), POSES, field.noise
    )


def placed(window: Window, centre_mm: Floats, outline_mm: Floats) -> Geometry:
    """Move from a window's corner to the image's."""
    points = np.vstack([centre_mm, outline_mm]) - window.middle_mm + window.centre_mm
    centre, *outline = as_outline(points)
    return Geometry(centre, tuple(outline))


def _pixel_mm(mammogram: Mammogram) -> float:
    return max(*mammogram.spacing_mm, FINEST_MM)
