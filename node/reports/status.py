"""The ledger's overview in words."""

from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo

from node.ledger.overview import Summary, Totals
from node.ledger.states import StudyState, Withholding

WHY_WITHHELD = {
    Withholding.SILENT: "it was made while deliver = false",
    Withholding.OLD: "it is older than max_age_days",
    Withholding.UNADDRESSED: "no destination is to get it",
    Withholding.UNWANTED: "it was reprocessed without delivery",
    Withholding.UNCONFIRMED: "the archive did not confirm the patient",
    Withholding.UPLOADED: "it was uploaded to try the CAD",
    Withholding.SUPERFLUOUS: "the result that was sent before stands",
}
RELEASABLE = (Withholding.OLD, Withholding.UNWANTED, Withholding.SUPERFLUOUS)


def why_withheld(reason: Withholding, study_id: int) -> str:
    """Say why a result is not sent, and how it could be."""
    remedy = f"; `mammocad reprocess {study_id}` releases it"
    return WHY_WITHHELD[reason] + remedy * (reason in RELEASABLE)


def totals_lines(totals: Totals, zone: tzinfo) -> Iterator[str]:
    """Say how the node is doing."""
    if not totals.delivers:
        yield "Silent trial: no result is sent, because deliver = false"
    yield f"Disk: {totals.free_bytes / 1e9:.1f} GB free" + ", NEARLY FULL" * totals.is_full
    yield f"Studies: {_counts(totals.studies)}"
    if totals.requests_left:
        yield f"Studies to reprocess: {totals.requests_left}"
    for queue in totals.destinations:
        remark = "" if queue.is_configured else " (not configured, so nothing is sent)"
        yield f"Objects for {queue.name}{remark}: {_counts(queue.objects)}"
        if queue.outage_since:
            yield f"  FAILING since {_minute(queue.outage_since, zone)}: {queue.outage}"
    for each in totals.schedules:
        turn = "due" if each.is_due else f"next at {_minute(each.next_at, zone)}"
        last = f"; last run: {each.outcome}" if each.outcome else ""
        yield f"Schedule {each.name}: {turn}, {each.studies_left} left{last}"


def study_lines(study: Summary, zone: tzinfo) -> Iterator[str]:
    """Say where a study is, and what to do about it."""
    parts = [f"Study {study.number}", study.uid or "without a UID"]
    parts += [f"last object {_minute(study.last_object_at, zone)}"] if study.last_object_at else []
    yield ", ".join([*parts, study.state]) + (f": {study.reason}" if study.reason else "")
    yield from (f"  {line}" for line in _details(study))


def _details(study: Summary) -> Iterator[str]:
    if study.revision:
        yield f"revision {study.revision}: {study.headline}"
    elif study.state is StudyState.CLOSED and not study.reprocessing:
        yield "no mammogram, so no result"
    if study.withheld:
        yield f"not sent: {why_withheld(study.withheld, study.number)}"
    if request := study.reprocessing:
        yield f"reprocessing {request.state}" + f": {request.reason}" * bool(request.reason)
    yield from (f"{count} set aside: {reason}" for reason, count in study.set_aside.items())
    yield from (f"CONFLICT, not analysed: {each}" for each in study.conflicts)
    for each in study.deliveries:
        title = each.destination + ", forwarded" * each.is_forwarded
        yield f"{title}: {each.objects} {each.state}" + (f" ({each.reason})" if each.reason else "")
    yield from (f"WITHDRAWN, so remove from {each}" for each in study.to_remove)


def _counts(by_state: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in by_state.items()) or "none"


def _minute(moment: datetime, zone: tzinfo) -> str:
    return moment.astimezone(zone).strftime("%Y-%m-%d %H:%M")
