"""Pictures, results and exports."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from node.console.routes.pages import FINDING, RESULT
from node.console.views.finding import locate
from node.console.views.study import files_of
from node.console.visit import AdministratorsVisit, Visit, run_of, study_of
from node.imaging.acquisition import Acquisition
from node.intake.spool import picture_name
from node.ledger.tables import Instance
from node.work import viewing
from node.work.exporting import Export

IMAGE = "/studies/{number}/images/{image}"
router = APIRouter(prefix="/api")


@router.get(IMAGE + "/preview.png")
def preview(visit: Visit, number: int, image: int) -> Response:
    """An image as it is hung, reduced."""
    row = _image(visit, number, image)
    return Response(_content(visit, picture_name(row.file or "")), media_type="image/png")


@router.get(IMAGE + "/pixels")
def pixels(visit: Visit, number: int, image: int) -> Response:
    """The same at full resolution: rows of 16-bit little-endian grey. Headers give its size."""
    row = _image(visit, number, image)
    content, placement = visit.site.workers.run(
        viewing.full_size, _content(visit, row.file), _taken(row)
    )
    size = {"X-Columns": placement.size_px[0], "X-Pixel-Mm": placement.spacing_mm}
    headers = {name: str(value) for name, value in size.items()}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.get(FINDING + "/crop.png")
def crop(visit: Visit, number: int, revision: int, image: int, finding: str) -> Response:
    """A finding, enlarged."""
    with visit.ledger.reading() as session:
        found = locate(visit, session, number, revision, image, finding)
    row, centre = _image(visit, number, image), found.finding.geometry.centre
    assert found.crop, "its image is stored"
    arguments = _content(visit, row.file), _taken(row), centre, found.crop.side_mm
    return Response(visit.site.workers.run(viewing.crop, *arguments), media_type="image/png")


@router.get(RESULT + "/files/{name}")
def download(visit: Visit, number: int, revision: int, name: str) -> Response:
    """One of a result's DICOM objects, or `result.json`."""
    with visit.ledger.reading() as session:
        run = run_of(study_of(session, number), revision)
        if not run.is_stored or name not in files_of(visit.site.document(run)):
            raise HTTPException(404, "There is no such file.")
        path = f"{run.folder}/{name}"
    visit.note_view(number, f"{name} of revision {revision}")
    kind = "application/json" if name.endswith(".json") else "application/dicom"
    headers = _attachment(f"study-{number}-{revision}-{name}")
    return Response(_content(visit, path), headers=headers, media_type=kind)


@router.get("/export")
def export(visit: AdministratorsVisit) -> Response:
    """What readers have said, as a zipped labelled folder without identities."""
    labelled = Export(visit.ledger, visit.site.spool, visit.site.workers, visit.actor)
    headers = _attachment("mammocad-labels.zip")
    return StreamingResponse(_zipped(labelled.files()), 200, headers, "application/zip")


class _Pipe(io.RawIOBase):
    """What a zip file is written to while its beginning is already on its way."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, piece: object) -> int:
        assert isinstance(piece, bytes)
        self.pieces.append(piece)
        return len(piece)

    def drain(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def _zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield pipe.drain()
    yield pipe.drain()


def _image(visit: Visit, number: int, image: int) -> Instance:
    with visit.ledger.reading() as session:
        own = select(Instance).filter_by(study_id=study_of(session, number).id)
        row = session.scalar(own.filter_by(id=image)) if abs(image) < 1 << 63 else None
    if not (row and row.is_stored and row.placement):
        raise HTTPException(404, "There is no picture of that image.")
    visit.note_view(number, "its page")
    return row


def _taken(row: Instance) -> Acquisition:
    assert row.description.acquisition, "it has a picture"
    return row.description.acquisition


def _content(visit: Visit, name: str | None) -> bytes:
    if (content := visit.site.spool.read(name)) is None:
        raise HTTPException(404, "The file is no longer stored.")
    return content


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
