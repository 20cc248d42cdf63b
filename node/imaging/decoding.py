"""Stored pixel values from any supported transfer syntax. Runs in workers only."""

import hashlib
from collections.abc import Callable
from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import get_frame

from node.imaging.attributes import MOST_PIXELS
from processing.images import UnusableImageError
from processing.threads import thread_count

type Stored = NDArray[np.integer[Any]]


def _jpeg_2000_decode(frame: bytes) -> Stored:
    return imagecodecs.jpeg2k_decode(frame, numthreads=thread_count())


# One named decoder for each syntax: pydicom's choice would depend on what else is installed.
CODECS: dict[str, Callable[[bytes], Stored]] = {
    uid.JPEGBaseline8Bit: imagecodecs.jpeg8_decode,
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.JPEGLossless: imagecodecs.jpeg8_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
    uid.JPEG2000Lossless: _jpeg_2000_decode,
    uid.JPEG2000: _jpeg_2000_decode,
}
DECODABLE = frozenset({*uid.UncompressedTransferSyntaxes, uid.RLELossless, *CODECS})
LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000}
END_MARKER = b"\xff\xd9"  # EOI in JPEG and JPEG-LS, EOC in JPEG 2000


def parsed(content: bytes) -> Dataset:
    """Read a DICOM file."""
    try:
        return dcmread(BytesIO(content))
    except Exception as error:  # pydicom raises many types, and their messages may quote values
        raise UnusableImageError("the file is truncated or damaged") from error


def stored_values(dataset: Dataset) -> Stored:
    """Decode the single grey frame of an image."""
    try:
        values = _decode(dataset)
    except UnusableImageError:
        raise
    except Exception as error:  # every codec has its own exception types
        raise UnusableImageError("the pixel data is truncated or damaged") from error
    if values.shape != (dataset.Rows, dataset.Columns):
        raise UnusableImageError("the pixel data does not match Rows and Columns")
    return values


def pixel_digest(values: Stored) -> str:
    """Identify a picture, whatever the transfer syntax that carried it."""
    digest = hashlib.sha256(repr(values.shape).encode())
    digest.update(np.ascontiguousarray(values, "<i4" if values.max() > 0xFFFF else "<u2").data)
    return digest.hexdigest()


def _decode(dataset: Dataset) -> Stored:
    if not dataset.get("PixelData"):
        raise UnusableImageError("the pixel data is missing or truncated")
    if dataset.Rows * dataset.Columns > MOST_PIXELS:
        raise UnusableImageError(f"the image has more than {MOST_PIXELS:,} pixels")
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in DECODABLE:
        raise UnusableImageError(f"the transfer syntax is not supported: {syntax.name}")
    codec = CODECS.get(syntax)
    if codec is None:
        dataset.pixel_array_options(decoding_plugin="pydicom" if syntax == uid.RLELossless else "")
        values: Stored = dataset.pixel_array
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    # The JPEG decoder fills what a truncated stream lacks with grey, and says nothing.
    if END_MARKER not in frame.rstrip(b"\x00")[-4:]:
        raise UnusableImageError("the compressed pixel data is truncated")
    values = codec(frame)
    if dataset.PixelRepresentation == 1 and values.dtype.kind == "u":
        return _sign_extended(values, dataset.BitsStored)
    return values


def _sign_extended(values: Stored, bits: int) -> Stored:
    """JPEG and JPEG-LS carry two's complement values as if they were unsigned."""
    sign = 1 << (bits - 1)
    return ((values.astype(np.int32) & (2 * sign - 1)) ^ sign) - sign
