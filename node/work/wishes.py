"""The studies that a person means by names, accession numbers or days."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import select

from node.config.root import Config
from node.errors import InputError
from node.intake.description import UID_FORM
from node.ledger import lookup
from node.ledger.database import Ledger
from node.ledger.states import StudyState
from node.ledger.tables import Study
from node.pacs.archive import Consultation, Listing, RetrievalError, consulting
from node.pacs.association import UnreachableError
from node.work.requests import missing_studies


@dataclass(frozen=True)
class Choice:
    """A study that is meant."""

    uid: str
    day: date | None
    number: int | None = None
    """None if it is to be fetched from the archive."""


class Search:
    """Looks in the ledger, and calls the archive only for what is not there."""

    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config, self._ledger = config, ledger
        self._stack = ExitStack()
        self._archive: Consultation | None = None

    @property
    def may_have_missed(self) -> bool:
        """Whether the archive cut an answer short that could not be narrowed."""
        return bool(self._archive and self._archive.may_have_missed)

    def choose(
        self,
        names: Sequence[str],
        accessions: Sequence[str],
        days: tuple[date, date] | None,
        limit: int,
    ) -> list[Choice]:
        """Return each study once; of a range of days no more than `limit`, the stored first."""
        try:
            with self._stack:
                named = [each for name in names for each in self._named(name.strip())]
                named += [each for x in accessions for each in self._with_accession(x.strip())]
                dated: dict[str, Choice] = {}
                for each in self._between(*days, limit) if days else ():
                    dated.setdefault(each.uid, each)
                    if len(dated) == limit:
                        break
        except (UnreachableError, RetrievalError) as error:
            raise InputError(f"the archive: {error}") from error
        return list((dated | {each.uid: each for each in named}).values())

    def _named(self, name: str) -> list[Choice]:
        try:
            with self._ledger.reading() as session:
                return [_stored(lookup.find_study(session, name))]
        except InputError:
            if not (self._config.archive and "." in name and UID_FORM.fullmatch(name)):
                raise
        return self._some(list(map(_listed, self._consult().study(name))), f"study {name!r}")

    def _with_accession(self, accession: str) -> list[Choice]:
        if not accession:
            raise InputError("an accession number cannot be empty")
        with self._ledger.reading() as session:
            found = list(
                map(_stored, session.scalars(select(Study).filter_by(accession=accession)))
            )
        if not found and self._config.archive:
            found = list(map(_listed, self._consult().with_accession(accession)))
        return self._some(found, f"accession number {accession!r}")

    def _between(self, first: date, last: date, limit: int) -> Iterator[Choice]:
        query = select(Study).where(
            Study.study_date.between(first, last),
            Study.stored_bytes.is_distinct_from(0),
            Study.state != StudyState.OPEN,
        )
        with self._ledger.reading() as session:
            latest = session.scalars(query.order_by(Study.study_date.desc()).limit(limit))
            stored = list(map(_stored, latest))
        yield from stored
        if self._config.archive:
            now = datetime.now(self._config.zone)
            missing = missing_studies(self._ledger, self._consult(), (first, last), now)
            yield from map(_listed, missing)

    def _consult(self) -> Consultation:
        self._archive = self._archive or self._stack.enter_context(consulting(self._config))
        return self._archive

    def _some(self, found: list[Choice], what: str) -> list[Choice]:
        if not found:
            where = (
                "neither the ledger nor the archive has" if self._archive else "the ledger has no"
            )
            raise InputError(f"{where} {what}")
        return found


def _stored(study: Study) -> Choice:
    return Choice(study.uid, study.study_date, study.id)


def _listed(listing: Listing) -> Choice:
    return Choice(listing.uid, listing.day)
