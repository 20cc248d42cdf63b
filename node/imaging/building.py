"""Making DICOM datasets and files."""

from io import BytesIO
from typing import Any

from pydicom import Dataset, FileMetaDataset, uid

from node import PRODUCT

# Generated once under the UUID root (PS3.5 B.2).
IMPLEMENTATION_UID = uid.UID("2.25.121156722038208553463234051876617842272")


def item(**attributes: Any) -> Dataset:
    """Return a dataset with these attributes."""
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def new_uid() -> uid.UID:
    """Return a random UID."""
    return uid.generate_uid(prefix=None)


def with_file_meta(dataset: Dataset) -> Dataset:
    """Mark a dataset as written by mammocad, in Explicit VR Little Endian."""
    dataset.file_meta = FileMetaDataset(
        item(
            TransferSyntaxUID=uid.ExplicitVRLittleEndian,
            ImplementationClassUID=IMPLEMENTATION_UID,
            ImplementationVersionName=PRODUCT.upper(),
        )
    )
    return dataset


def encoded(dataset: Dataset) -> bytes:
    """Return a dataset as a DICOM file."""
    buffer = BytesIO()
    with_file_meta(dataset).save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
