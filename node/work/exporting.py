"""What readers have said, as a labelled folder for `assess` that names nobody."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import select

from node.datasets.folder import MARKS_IN_VIEW
from node.datasets.tables import as_csv
from node.datasets.truth_rows import CORNERS
from node.errors import TaskError
from node.imaging.building import new_uid
from node.intake.spool import Spool
from node.ledger import audit
from node.ledger.database import Ledger
from node.ledger.states import Action, Say
from node.ledger.tables import Instance, Reading, Study
from node.work import viewing
from node.work.workers import Workers
from processing.images import UnusableImageError

_IMAGE_COLUMNS = ("file", "patient", "study", "laterality", "reader", "density", "findings")
_LESION_COLUMNS = ("file", "kind", *CORNERS, "reader")


@dataclass
class Export:
    """Patients, studies and readers are numbered in the order in which they come."""

    ledger: Ledger
    spool: Spool
    workers: Workers
    actor: str
    left_out: Counter[str] = field(default_factory=Counter)
    images: list[dict[str, object]] = field(default_factory=list)
    _lesions: list[dict[str, object]] = field(default_factory=list)
    _numbers: dict[str, dict[object, int]] = field(default_factory=dict)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield each file's name and content; the tables come last."""
        with self.ledger.reading() as session:
            study_ids = session.scalars(select(Reading.study_id).distinct()).all()
        for study_id in sorted(study_ids):
            yield from self._study_files(study_id)
        yield "lesions.csv", as_csv(self._lesions, _LESION_COLUMNS)
        yield "images.csv", as_csv(self.images, (*_IMAGE_COLUMNS, MARKS_IN_VIEW))
        if self.left_out:
            rows = [{"left_out": why, "count": count} for why, count in self.left_out.items()]
            yield "left-out.csv", as_csv(rows)

    def _study_files(self, study_id: int) -> Iterator[tuple[str, bytes]]:
        with self.ledger.transaction() as session:
            study = session.get_one(Study, study_id)
            readings = list(filter(self._counts, study.readings))
            if not readings:
                return
            current = study.current
            images = [current[each.sop_uid] for each in study.selection.analysed]
            if gone := {x for each in readings for x in each.images} - {x.sop_uid for x in images}:
                self.left_out["images that have left their study"] += len(gone)
            audit.record(session, Action.EXPORTED, self.actor, study)
        case, study_uid = self._numbered("study", study_id), new_uid()
        for number, image in enumerate(images, 1):
            identity = image.description.patient
            patient = self._numbered("patient", (identity.issuer, identity.id or study_id))
            seen_in = [each for each in readings if image.sop_uid in each.images]
            if seen_in and (content := self._anonymised(image, patient, study_uid)):
                name = f"images/{case}-{number}.dcm"
                for reading in seen_in:
                    self._add_rows(
                        {"file": name, "patient": patient, "study": case}, image, reading
                    )
                yield name, content

    def _counts(self, reading: Reading) -> bool:
        """Labels that stop halfway would make every mark after them look false."""
        if reading.opinions and not reading.is_finished:
            self.left_out["marks of readings that are not finished"] += len(reading.opinions)
        if not reading.images:
            self.left_out["readings of studies that were not searched"] += 1
        return bool(reading.images) and (reading.is_finished or bool(reading.density))

    def _anonymised(self, image: Instance, patient: str, study_uid: str) -> bytes | None:
        taken, content = image.description.acquisition, self.spool.read(image.file)
        assert taken, "it is analysed"
        try:
            made = self.workers.run(viewing.anonymised, content or b"", taken, patient, study_uid)
        except TaskError, UnusableImageError, ValueError:
            self.left_out["images that are gone or cannot be read"] += 1
            return None
        if made is None:
            self.left_out["images that may have burned-in text"] += 1
        return made

    def _add_rows(self, names: dict[str, str], image: Instance, reading: Reading) -> None:
        assert image.description.acquisition, "it is analysed"
        reader = {"reader": self._numbered("reader", reading.reader)}
        said = reading.opinions if reading.is_finished else []
        lesions = [x for x in said if x.sop_uid == image.sop_uid and x.say is not Say.DISAGREE]
        kinds = "|".join(sorted({each.kind for each in lesions})) or "none"
        self.images.append(
            {
                **names,
                **reader,
                "laterality": image.description.acquisition.laterality.replace("B", ""),
                "density": reading.density,
                "findings": kinds if reading.is_finished else "",
                MARKS_IN_VIEW: 1,
            }
        )
        self._lesions += [
            {"file": names["file"], "kind": kind, **dict(zip(CORNERS, box, strict=True)), **reader}
            for kind, *box in dict.fromkeys((each.kind, *each.box) for each in lesions)
        ]

    def _numbered(self, what: str, key: object) -> str:
        known = self._numbers.setdefault(what, {})
        return f"{what}-{known.setdefault(key, len(known) + 1)}"
