"""Where a study is, in plain words, and what to do about it."""

import math
import time
from dataclasses import dataclass
from typing import Literal

from node.config.root import Config
from node.intake.completion import due_time
from node.ledger.overview import Batch, Summary
from node.ledger.states import GIVEN_UP, DeliveryState, RequestState, StudyState, Withholding
from node.ledger.tables import UNKNOWN_SUSPICION, Study
from node.reports.status import RELEASABLE, WHY_WITHHELD
from node.results.wording import counted

Remedy = Literal["retry", "reprocess", "release"]


@dataclass(frozen=True)
class Progress:
    """A word for lists, and sentences for whoever must act."""

    word: str
    tone: Literal["good", "quiet", "busy", "warning", "bad"]
    why: str = ""
    advice: str = ""
    remedy: Remedy | None = None


def progress_of(study: Study, summary: Summary) -> Progress:
    """The worst news comes first."""
    candidates = [_of_study(study, summary), *map(_of_batch, summary.deliveries)]
    candidates += [_of_request(summary), _of_withdrawal(summary), _of_withholding(summary)]
    order = ("bad", "warning", "busy", "quiet", "good")
    return min(filter(None, candidates), key=lambda each: order.index(each.tone))


def why_not_resend(config: Config, study: Study, summary: Summary) -> str:
    """Return what speaks against sending its result again, if anything does."""
    if not config.deliver:
        return "No result is sent during a silent trial."
    request = summary.reprocessing
    if study.state is StudyState.HELD or (request and request.state is RequestState.DONE):
        return "It is in doubt whose study this is."
    if not (study.sent_run and study.sent_run.is_stored):
        return "It has no stored result that was sent. Reprocess it."
    return ""


def _of_study(study: Study, summary: Summary) -> Progress | None:
    why = _sentence(study.reason)
    match study.state:
        case StudyState.OPEN:
            return _of_open(study)
        case StudyState.FAILED:
            return Progress("Failed", "bad", why, "Mend the cause, then reprocess.", "reprocess")
        case StudyState.HELD:
            advice = "Correct the patient in the PACS or the modality, and send the images again."
            return Progress("Held", "bad", why, advice)
        case StudyState.INCOMPLETE:
            advice = "Send a damaged image again; for any other cause, reprocess."
            return Progress("Incomplete", "warning", why, advice, "reprocess")
        case StudyState.SKIPPED:
            return Progress("Skipped", "quiet", f"It is skipped {study.reason}.")
        case StudyState.FORGOTTEN:
            return Progress("Erased", "quiet")
        case StudyState.CLOSED if summary.revision and study.rank == UNKNOWN_SUSPICION:
            word = "Not analysed" if study.score is None else "Incomplete"
            return Progress(word, "warning", _sentence(", ".join(summary.set_aside)) or why)
        case StudyState.CLOSED if summary.revision:
            return Progress("Delivered", "good")
        case _:
            return Progress("No mammogram", "quiet", "It has nothing to analyse, so no result.")


def _of_open(study: Study) -> Progress:
    current, analysed = study.current, study.selection.analysed
    done = sum(bool(current[each.sop_uid].analysis_key) for each in analysed)
    tally = f"{done} of {counted(len(analysed), 'image')} analysed."
    wait_seconds = math.ceil(due_time(study) - time.time())
    if done < len(analysed) or wait_seconds <= 0:
        return Progress("Analysing", "busy", tally)
    what = "a repeat" if study.selection.has_standard_views else "the other standard views"
    why = f"{tally} It is answered in {wait_seconds} s, unless {what} should come."
    return Progress("Waiting", "busy", why, "Reprocess to have it answered now.", "reprocess")


def _of_batch(batch: Batch) -> Progress | None:
    what = counted(batch.objects, "forwarded object" if batch.is_forwarded else "result")
    why = f"{what} for {batch.destination}" + (f": {batch.reason}." if batch.reason else ".")
    if batch.state in GIVEN_UP:
        return Progress("Not delivered", "bad", why, "Have it accept them, then retry.", "retry")
    if batch.state is DeliveryState.PENDING and batch.reason:
        return Progress("Not delivered", "warning", why, "The node keeps trying.", "retry")
    if batch.state is DeliveryState.PENDING:
        return Progress("Sending", "busy", why)
    if batch.state is DeliveryState.UNCOMMITTED:
        return Progress("Uncommitted", "warning" if batch.reason else "busy", why, remedy="retry")
    return None


def _of_request(summary: Summary) -> Progress | None:
    if not summary.reprocessing:
        return None
    state, reason = summary.reprocessing.state, summary.reprocessing.reason
    if state is RequestState.FAILED and summary.state not in (StudyState.FAILED, StudyState.HELD):
        return Progress("Not reprocessed", "warning", _sentence(reason), remedy="reprocess")
    if state is RequestState.DONE:
        return Progress("Not confirmed", "warning", _sentence(reason), "Check it in the PACS.")
    if state in (RequestState.WAITING, RequestState.FETCHING):
        return Progress("Queued", "warning" if reason else "busy", _sentence(reason))
    return None


def _of_withdrawal(summary: Summary) -> Progress | None:
    if not summary.to_remove:
        return None
    why = "Results were sent before its images were corrected or rejected."
    return Progress("Withdrawn", "warning", why, "Remove them from the PACS; its page lists them.")


def _of_withholding(summary: Summary) -> Progress | None:
    if not summary.withheld:
        return None
    why = f"Not sent: {WHY_WITHHELD[summary.withheld]}."
    is_releasable = summary.withheld in (*RELEASABLE, Withholding.UNCONFIRMED, Withholding.SILENT)
    return Progress("Kept", "quiet", why, remedy="release" if is_releasable else None)


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}." if words else ""
