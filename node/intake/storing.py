"""The answer to a C-STORE, whether it was pushed or retrieved."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from pydicom import Dataset
from pynetdicom import evt

from node import metrics
from node.errors import InputError
from node.imaging.building import item
from node.intake import incoming
from node.intake.admission import Admission, UnaskedError
from node.intake.incoming import CANNOT_UNDERSTAND, NOT_AUTHORISED, OUT_OF_RESOURCES, Refusal
from node.intake.negotiation import Caller
from node.intake.spool import FAILED

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Storing:
    """Turns what admission makes of an object into a status."""

    admission: Admission
    on_stored: Callable[[], None]

    def answer(self, event: evt.Event, caller: Caller) -> tuple[Dataset, int | None]:
        """Return the response, and the object's study if it was taken."""
        outcome = self._outcome(incoming.file_of(event), caller)
        if isinstance(outcome, Refusal):
            facts = {"sender": caller.sender.ae_title, "cause": outcome.cause}
            log.warning("object from %(sender)s refused: %(cause)s", facts)
            metrics.OBJECTS.labels(f"{outcome.status:04X}").inc()
            return item(Status=outcome.status, ErrorComment=outcome.cause[:64]), None
        metrics.OBJECTS.labels("0000").inc()
        self.on_stored()
        return item(Status=0), outcome

    def _outcome(self, file: incoming.IncomingFile | None, caller: Caller) -> int | Refusal:
        if file is None or file.refusal:
            return (file and file.refusal) or Refusal(CANNOT_UNDERSTAND, "it has no dataset")
        try:
            study_id = self.admission.admit(file.path, caller)
        except InputError as error:
            outcome: int | Refusal = Refusal(CANNOT_UNDERSTAND, str(error))
        except UnaskedError:
            outcome = Refusal(NOT_AUTHORISED, "not a listed sender, and not asked for")
        except Exception:
            log.exception("an object could not be stored")
            file.path.rename(file.path.with_suffix(FAILED))
            return Refusal(OUT_OF_RESOURCES, "the object could not be stored")
        else:
            outcome = study_id
        file.path.unlink(missing_ok=True)
        return outcome
