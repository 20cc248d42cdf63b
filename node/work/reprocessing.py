"""Running a stored study again."""

from collections.abc import Sequence

from node.config import Destination
from node.ledger.tables import DeliveryState, Study
from node.results.document import read_document


def request_reprocessing(study: Study, destinations: Sequence[Destination]) -> None:
    """Have a study answered again, whatever its age, and offer each destination what it lacks.

    A revision follows only if images, settings or models changed, or a failure is now overcome.
    """
    study.is_released = True
    if run := study.current_run:
        document, current = read_document(run.document), study.current
        for sop_uid, image in document.result.images.items():
            if image.failures and sop_uid in current:
                current[sop_uid].analysis_key = None
        if document.encoding_errors:
            run.key = ""  # so that the same analysis is encoded anew
        wanted = {(each.name, kind) for each in destinations for kind in each.results}
        run.cancel_undelivered()
        for each in run.deliveries:
            if each.state is DeliveryState.CANCELLED and (each.destination, each.kind) in wanted:
                each.state, each.reason, each.failures, each.next_attempt_at = (
                    DeliveryState.PENDING,
                    "",
                    0,
                    0,
                )
        run.queue(document.objects, destinations)
    study.settle_seconds = study.quiet_seconds = 0
    study.reopen()
