"""From stored values to displayed grey levels (PS3.4 N.2): modality, VOI, then polarity."""

from typing import Literal

import cv2
import numpy as np
from pydicom import Dataset
from scipy.special import expit

from node.imaging.attributes import items, numbers, text, values
from node.imaging.decoding import Stored
from processing.images import Floats, Mask, Pixels, UnusableImageError

Voi = Literal["window", "lut", "range"]
MOST_GREY_LEVELS = 1 << 24


def voi_kind(dataset: Dataset) -> Voi:
    """Choose one VOI transform: windows and LUTs are alternatives (PS3.3 C.11.2.1.2.2)."""
    widths = numbers(dataset, "WindowWidth")
    if numbers(dataset, "WindowCenter") and widths and widths[0] > 0:
        return "window"
    return "lut" if first_lut(dataset, "VOILUTSequence") else "range"


def first_lut(dataset: Dataset, keyword: str) -> Dataset | None:
    """Return the first item of a LUT sequence that has a table."""
    luts = items(dataset, keyword)
    return next(
        (i for i in luts if len(values(i, "LUTDescriptor")) == 3 and i.get("LUTData")), None
    )


def rescale(dataset: Dataset) -> tuple[float, float]:
    """Return Rescale Slope and Intercept; blank ones change nothing."""
    slopes, intercepts = numbers(dataset, "RescaleSlope"), numbers(dataset, "RescaleIntercept")
    return (slopes[0] if slopes else 0) or 1, intercepts[0] if intercepts else 0


def hides_tissue(grey: Pixels) -> bool:
    """Whether a VOI transform burns most of the picture out, or leaves next to nothing of it."""
    sample = grey[::8, ::8]
    lit = sample[sample > 0.01]
    return bool(lit.size < 0.02 * sample.size or np.median(lit) > 0.98 or np.ptp(sample) < 0.15)


def is_inverted(dataset: Dataset) -> bool:
    """Either attribute alone, or both together, mean one inversion (PS3.3 C.8.11.3.1.2)."""
    return (
        text(dataset, "PhotometricInterpretation") == "MONOCHROME1"
        or text(dataset, "PresentationLUTShape") == "INVERSE"
    )


def displayed(stored: Stored, dataset: Dataset, voi: Voi | None = None) -> Pixels:
    """Return grey levels from 0 to 1 as a viewer shows them, with padding black."""
    levels, is_padding = _levels(stored, dataset)
    grey = _voi(_modality(levels, dataset), is_padding, dataset, voi or voi_kind(dataset))
    if is_inverted(dataset):
        grey = 1 - grey
    return _looked_up(np.where(is_padding, 0, grey), stored, levels)


def attenuation(stored: Stored, dataset: Dataset) -> Pixels:
    """Return a raw image on a logarithmic scale from 0 (air) to 1 (the densest pixel)."""
    levels, is_padding = _levels(stored, dataset)
    signal = _modality(levels, dataset)
    # Sign +1: higher values mean more X-rays (PS3.3 C.8.11.3.1.2).
    signs = numbers(dataset, "PixelIntensityRelationshipSign")
    rises_with_dose = signs[0] > 0 if signs else is_inverted(dataset)
    if text(dataset, "PixelIntensityRelationship") != "LOG":
        dose = signal if rises_with_dose else max(2**dataset.BitsStored - 1, signal.max()) - signal
        density = -np.log(np.maximum(dose, 1))
    else:
        density = -signal if rises_with_dose else signal
    return _looked_up(np.where(is_padding, 0, _stretched(density, is_padding)), stored, levels)


def _levels(stored: Stored, dataset: Dataset) -> tuple[Stored, Mask]:
    """List the values in the image's range, so that each transform runs once a value."""
    lowest, highest = int(stored.min()), int(stored.max())
    if highest - lowest > MOST_GREY_LEVELS:
        raise UnusableImageError("the pixel values span more than 24 bits")
    levels = np.arange(lowest, highest + 1)
    is_padding = np.zeros(len(levels), bool)
    if padding := numbers(dataset, "PixelPaddingValue"):
        limits = padding + numbers(dataset, "PixelPaddingRangeLimit")
        is_padding = (levels >= min(limits)) & (levels <= max(limits))
    if np.count_nonzero(~is_padding) < 2:
        raise UnusableImageError("the image is blank")
    if is_padding.any():  # the gap between padding and tissue must not count as tissue's range
        real = stored[~is_padding[stored.astype(np.int32) - lowest]]
        if not real.size:
            raise UnusableImageError("the image is blank")
        is_padding |= (levels < real.min()) | (levels > real.max())
    return levels, is_padding


def _looked_up(table: Floats, stored: Stored, levels: Stored) -> Pixels:
    if stored.dtype == np.uint16:  # nearly every mammogram, and seven times as fast
        whole = np.pad(table.astype(np.float32), (levels[0], 0xFFFF - levels[-1]))
        return np.asarray(cv2.LUT(stored, whole), np.float32)
    index = np.subtract(stored, levels[0], dtype=np.int32, casting="unsafe")
    return np.asarray(table.astype(np.float32)[index], np.float32)


def _modality(levels: Stored, dataset: Dataset) -> Floats:
    """PS3.3 C.11.1."""
    if lut := first_lut(dataset, "ModalityLUTSequence"):
        return _through(lut, levels)
    slope, intercept = rescale(dataset)
    return np.asarray(levels * slope + intercept, float)


def _through(lut: Dataset, inputs: Stored | Floats) -> Floats:
    count, first, _bits = lut.LUTDescriptor
    entries = lut.LUTData
    if isinstance(entries, bytes):  # eight-bit entries may be packed two to a word
        order = "<" if lut.original_encoding[1] is not False else ">"
        entries = np.frombuffer(
            entries, "u1" if len(entries) < 2 * (count or 1 << 16) else f"{order}u2"
        )
    table = np.array(entries, float, ndmin=1)
    return np.asarray(np.interp(np.rint(inputs), first + np.arange(len(table)), table), float)


def _voi(signal: Floats, is_padding: Mask, dataset: Dataset, kind: Voi) -> Floats:
    if kind == "window":
        return _windowed(signal, dataset)
    if kind == "lut" and (lut := first_lut(dataset, "VOILUTSequence")):
        grey = _through(lut, signal)
        return np.asarray(grey / max(2 ** min(lut.LUTDescriptor[2], 16) - 1, grey.max()), float)
    return _stretched(signal, is_padding)


def _windowed(signal: Floats, dataset: Dataset) -> Floats:
    """PS3.3 C.11.2.1.2 and C.11.2.1.3, with the first window."""
    centre, width = numbers(dataset, "WindowCenter")[0], numbers(dataset, "WindowWidth")[0]
    match text(dataset, "VOILUTFunction"):
        case "SIGMOID":
            return np.asarray(expit(4 * (signal - centre) / width), float)
        case "LINEAR_EXACT":
            return np.clip((signal - centre) / width + 0.5, 0, 1)
        case _:
            return np.clip((signal - centre + 0.5) / max(width - 1, 1e-6) + 0.5, 0, 1)


def _stretched(signal: Floats, is_padding: Mask) -> Floats:
    real = signal[~is_padding]
    if real.min() == real.max():
        raise UnusableImageError("the image is blank")
    return np.asarray(np.clip((signal - real.min()) / np.ptp(real), 0, 1), float)
