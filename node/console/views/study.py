"""One study."""

from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby

from sqlalchemy.orm import Session

from node.console.views.hanging import Mark, Pair, View, hang, image_rows
from node.console.views.progress import Progress, progress_of, why_not_resend
from node.console.visit import Visit, run_of, study_of
from node.intake.description import Patient
from node.ledger import audit, overview
from node.ledger.readings import reading_of
from node.ledger.states import Action, Say, Withholding
from node.ledger.tables import Run, Study
from node.results import wording
from node.results.document import DOCUMENT_FILE, Document
from processing.quantities import Quantity
from processing.records import Composition, NoiseModel


@dataclass(frozen=True)
class Identity:
    """Whom a study's images say that they belong to."""

    name: str
    id: str
    birth_date: date | None


@dataclass(frozen=True)
class Moment:
    """Like events in a row."""

    at: datetime
    action: Action
    actor: str
    times: int


@dataclass(frozen=True)
class Revision:
    """One of a study's results."""

    revision: int
    created_at: datetime
    headline: str
    withheld: Withholding | None
    is_withdrawn: bool


@dataclass(frozen=True)
class Standing:
    """All of a study that changes while it is looked at."""

    number: int
    progress: Progress
    summary: overview.Summary
    can_resend: bool
    timeline: list[Moment]
    version: str
    """Changes when there are other images or results to show."""


@dataclass(frozen=True)
class Rose:
    """The directions of one disc's strands."""

    side: str
    shares: tuple[float, ...]
    first_deg: float


@dataclass(frozen=True)
class Comparison:
    """Left against right in one view."""

    view: str
    lines: list[str]
    degree: Quantity | None
    roses: list[Rose]


@dataclass(frozen=True)
class Result:
    """What one revision says of the study as a whole."""

    revision: int
    is_current: bool
    is_withdrawn: bool
    headline: str
    gaps: list[str]
    breasts: dict[str, Quantity | None]
    compositions: tuple[Composition, ...]
    comparisons: list[Comparison]
    noise: dict[str, NoiseModel]
    files: list[str]
    notes: list[str]


@dataclass(frozen=True)
class StudyView:
    """A study with one of its results."""

    standing: Standing
    patients: list[Identity]
    accession: str
    study_date: date | None
    pairs: list[Pair]
    result: Result | None
    revisions: list[Revision]

    @property
    def marks(self) -> list[tuple[View, Mark]]:
        """The required ones first, and the most certain of those."""
        views = (each for pair in self.pairs for each in (pair.right, pair.left) if each)
        found = [(view, mark) for view in views for mark in view.marks]
        return sorted(found, key=lambda x: (x[1].operating_point, -(x[1].certainty or 0)))


@dataclass(frozen=True)
class Said:
    """One of the user's opinions; `finding` is None for a mark of their own."""

    id: int
    sop_uid: str
    finding: str | None
    kind: str
    say: Say
    box: list[float]


@dataclass(frozen=True)
class OwnReading:
    """What the user has said of one result."""

    opinions: list[Said]
    density: str
    asymmetry: list[str]
    is_finished: bool


def study_view(visit: Visit, number: int, revision: int | None = None) -> StudyView:
    """A study with its current result, or an earlier one."""
    with visit.ledger.reading() as session:
        study = study_of(session, number)
        visit.note_view(number, "its page")
        run = study.current_run if revision is None else run_of(study, revision)
        document = visit.site.document(run) if run else None
        images = [each.description for each in image_rows(study, document).values()]
        images += study.selection.mammograms if run is study.current_run else []
        patients = {
            x.patient: Identity(x.shown_name, x.patient.id, x.patient.birth_date) for x in images
        }
        return StudyView(
            standing=_standing(visit, session, study),
            patients=_distinct(patients),
            accession=study.accession,
            study_date=study.study_date,
            pairs=hang(study, document),
            result=_result(run, document) if run and document else None,
            revisions=[
                Revision(
                    x.revision,
                    overview.moment(x.created_at),
                    x.headline,
                    x.withheld,
                    x.is_withdrawn,
                )
                for x in study.runs
            ],
        )


def standing(visit: Visit, number: int) -> Standing:
    """Where a study is, its deliveries and its timeline."""
    with visit.ledger.reading() as session:
        return _standing(visit, session, study_of(session, number))


def own_reading(visit: Visit, number: int, revision: int) -> OwnReading:
    """What the user has said, as it applies to a result."""
    with visit.ledger.reading() as session:  # so nothing that this changes is kept
        study = study_of(session, number)
        own = reading_of(study, visit.login.name, visit.site.document(run_of(study, revision)))
        said = [Said(x.id, x.sop_uid, x.finding, x.kind, x.say, x.box) for x in own.opinions]
        return OwnReading(said, own.density, own.asymmetry, own.is_finished)


def files_of(document: Document) -> list[str]:
    """Return the names of what can be downloaded of a result."""
    return [*(each.file for each in document.objects), DOCUMENT_FILE]


def _distinct(patients: dict[Patient, Identity]) -> list[Identity]:
    """One image may leave blank what another gives, and still be of the same patient."""
    kept: dict[Patient, Identity] = {}
    for patient, identity in patients.items():
        if all(patient.contradicts(other) for other in kept):
            kept[patient] = identity
    return list(kept.values())


def _standing(visit: Visit, session: Session, study: Study) -> Standing:
    [summary] = overview.summaries(session, [study])
    events = (x for x in audit.entries(session, study, 0) if x.action is not Action.VIEWED)
    timeline = [
        Moment(overview.moment(alike[0].at), action, actor, len(alike))
        for (action, actor), group in groupby(events, lambda each: (each.action, each.actor))
        for alike in [list(group)]
    ]
    pictures = sum(bool(each.placement and each.is_stored) for each in study.instances)
    version = f"{summary.revision}" if summary.revision else f"{pictures} pictures"
    can_resend = not why_not_resend(visit.site.config, study, summary)
    return Standing(study.id, progress_of(study, summary), summary, can_resend, timeline, version)


def _result(run: Run, document: Document) -> Result:
    result = document.result
    return Result(
        revision=run.revision,
        is_current=run is run.study.current_run,
        is_withdrawn=run.is_withdrawn,
        headline=run.headline,
        gaps=wording.gaps(document),
        breasts={each.side: each.score for each in result.breasts},
        compositions=result.compositions,
        comparisons=[
            Comparison(
                pair.view,
                wording.asymmetry_lines(document, pair),
                found.degree if (found := pair.asymmetry) else None,
                [Rose(side, x.rose, x.nipple_line_deg) for side, x in found.discs.items()]
                if found
                else [],
            )
            for pair in result.pairs
        ],
        noise={document.images[key].label: x.noise for key, x in result.images.items() if x.noise},
        files=files_of(document) if run.is_stored else [],
        notes=[wording.LIMITS, wording.method(document)],
    )
