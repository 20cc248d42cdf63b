"""An image's report as the ledger keeps it; its picture lies beside the image."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from node.intake.spool import Spool, picture_name
from node.ledger.tables import Instance
from node.reports.picture import Picture
from node.work.tasks import ImageReport
from processing.anatomy.tissue import TissueMap
from processing.records import ImageResult


@dataclass(frozen=True)
class _Analysis:
    result: ImageResult
    tissue: TissueMap | None


_ADAPTER = TypeAdapter(_Analysis)


def keep_report(instance: Instance, report: ImageReport) -> None:
    """Put a report in an image's row."""
    instance.analysis = _ADAPTER.dump_json(_Analysis(report.result, report.tissue))
    instance.placement = report.picture.placement if report.picture else None
    instance.pixel_digest = instance.pixel_digest or report.pixel_digest


def stored_report(instance: Instance, spool: Spool) -> ImageReport:
    """Return the report of an analysed image."""
    stored = _ADAPTER.validate_json(instance.analysis or "")
    png = spool.read(instance.file and picture_name(instance.file))
    picture = Picture(png, instance.placement) if png and instance.placement else None
    return ImageReport(stored.result, instance.pixel_digest or "", picture, stored.tissue)
