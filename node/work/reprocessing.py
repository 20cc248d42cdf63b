"""Running a stored study again."""

from node.ledger.tables import DeliveryState, Study
from node.results.document import read_document


def request_reprocessing(study: Study) -> None:
    """Have a study answered again, whatever its age, and offer again what was not delivered.

    A revision follows only if images, settings or models changed, or a failure is now overcome.
    """
    if run := study.current_run:
        document, current = read_document(run.document), study.current
        for sop_uid, image in document.result.images.items():
            if image.failures and sop_uid in current:
                current[sop_uid].analysis_key = None
        if document.encoding_errors:
            run.key = ""  # so that the same analysis is encoded anew
        for delivery in run.deliveries:
            if delivery.state is not DeliveryState.DELIVERED:
                delivery.state, delivery.reason = DeliveryState.PENDING, ""
                delivery.failures, delivery.next_attempt_at = 0, 0
    study.is_released = True
    study.settle_seconds = study.quiet_seconds = 0
    study.reopen()
