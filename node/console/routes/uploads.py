"""Files that are dropped on the page. Nothing of them is ever delivered or forwarded."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from pydicom import Dataset, dcmread, uid
from pydicom.misc import is_dicom
from starlette.requests import ClientDisconnect

from node.config.peers import Sender
from node.console.guard import UPLOADS
from node.console.visit import Visit
from node.errors import InputError
from node.imaging.attributes import items, text
from node.intake.admission import vetted
from node.intake.incoming import OUT_OF_RESOURCES, IncomingFile
from node.intake.negotiation import Caller
from node.intake.spool import MEGABYTE

# It is read into memory; a 2D mammogram has up to 100.
MOST_MEGABYTES = 256
_UPLOADER = Sender(
    ae_title="CONSOLE", host="localhost", secondary_capture=True, settle_seconds=1, quiet_seconds=5
)
router = APIRouter()


@dataclass(frozen=True)
class Uploaded:
    """The study that a file has joined."""

    study: int
    label: str
    set_aside: str


@router.post(UPLOADS)
async def upload(
    visit: Visit, batch: Annotated[str, Query(min_length=8, max_length=64)]
) -> Uploaded:
    """Have one DICOM file, the request's body, analysed. Give files of one go the same `batch`."""
    limits = visit.site.config.limits
    file = IncomingFile(visit.site.spool, min(MOST_MEGABYTES, limits.object_megabytes) * MEGABYTE)
    pieces = visit.request.stream()
    piece: bytes | None = b""
    try:
        while piece is not None:
            await run_in_threadpool(file.write, piece)
            if file.refusal:
                status = 507 if file.refusal.status == OUT_OF_RESOURCES else 413
                raise HTTPException(status, file.refusal.cause)
            piece = await asyncio.wait_for(anext(pieces, None), limits.idle_seconds)
        return await run_in_threadpool(_admit, visit, file.path, batch)
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload was broken off.") from error
    finally:
        file.path.unlink(missing_ok=True)


def _admit(visit: Visit, path: Path, batch: str) -> Uploaded:
    config, storing = visit.site.config, visit.site.node.storing
    caller = Caller(
        _UPLOADER,
        visit.request.state.address,
        config.listen.ae_title,
        user=f"user {visit.login.name}",
    )
    if not is_dicom(path):
        raise InputError("not a DICOM file")
    description, _ = vetted(config, path, caller)
    reason = description.exclusion.reason if description.exclusion else ""
    if not description.acquisition:
        raise InputError(reason)
    _rename(path, [visit.login.name, batch, description.patient.id, description.patient.name])
    study_id = storing.admission.admit(path, caller)
    storing.on_stored()
    return Uploaded(study_id, description.acquisition.label, reason)


def _rename(path: Path, seeds: list[str]) -> None:
    """Under its own UIDs, a copy of a patient's image would be a correction of her study."""

    def renew(holder: Dataset, keyword: str) -> None:
        setattr(
            holder, keyword, uid.generate_uid(entropy_srcs=[*seeds, " ", text(holder, keyword)])
        )

    try:
        dataset = dcmread(path)
        for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
            renew(dataset, keyword)
        for source in items(dataset, "SourceImageSequence"):
            renew(source, "ReferencedSOPInstanceUID")
        dataset.save_as(path, enforce_file_format=True)
    except OSError:
        raise
    except Exception as error:  # pydicom raises many types, and their messages may quote values
        raise InputError("the file is truncated or damaged") from error
