"""The files of an assessment."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import TypeAdapter

from node import durable
from node.datasets.cohort import Cohort
from node.datasets.tables import write_table
from node.reports.assessment import gallery, plots, wording
from node.reports.assessment.record import RECORD_FILE, Assessment
from node.reports.picture import Picture
from node.results.vocabulary import KINDS
from processing.assessment import (
    influence,
    malignancy,
    overlap,
    pair_fitting,
    reference,
    resampling,
)
from processing.assessment.scoring import Case
from processing.fuzzy import sensitivity

REPORT_FILE, KEY_FILE = "report.html", "key.csv"

type Row = dict[str, object]

_RECORD = TypeAdapter(Assessment)
# A list's items are named in a figure's path by those of these that they have.
_NAMING_FIELDS = (
    "name",
    "figure",
    "change",
    "parameter",
    "part",
    "reader",
    "outcome",
    "level",
    "false_rate",
    "block_px",
    "case",
)
_FIGURE_COLUMNS = (
    "figure",
    "value",
    "sampling_low",
    "sampling_high",
    "measurement_low",
    "measurement_high",
)


def write_assessment(
    assessment: Assessment,
    cohort: Cohort,
    cases: Sequence[Case],
    pictures: Mapping[int, Picture],
    out: Path,
) -> None:
    """Write the page, the JSON and the tables. Only the key names patients or files."""
    durable.write(out / RECORD_FILE, _RECORD.dump_json(assessment, indent=1))
    figures = list(_figure_rows((), _RECORD.dump_python(assessment, mode="json")))
    for name, is_curve in (("figures.csv", False), ("curves.csv", True)):
        rows = [row for path, row in figures if ("curve" in path) == is_curve]
        write_table(out / name, rows, _FIGURE_COLUMNS)
    write_table(out / "cases.csv", sorted(_case_rows(cohort, cases), key=itemgetter("case")))
    write_table(out / KEY_FILE, list(_key_rows(cohort)))
    durable.write(out / REPORT_FILE, _page(assessment, pictures).encode())


def _page(assessment: Assessment, pictures: Mapping[int, Picture]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(figure=wording.figure, interval=wording.interval, embedded=_embedded)
    templates.globals.update(
        a=assessment,
        pictures=pictures,
        kinds=KINDS,
        wording=wording,
        plots=plots,
        gallery=gallery,
        malignancy=malignancy,
        overlap=overlap,
        pair_fitting=pair_fitting,
        influence=influence,
        reference=reference,
        sensitivity=sensitivity,
        resampling=resampling,
    )
    return templates.get_template("report.html").render()


def _embedded(content: bytes, media_type: str = "image/svg+xml") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _figure_rows(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Row]]:
    """Walk the JSON, so that the tables cannot differ from it."""
    match value:
        case {"sampling": sampling, "measurement": measurement}:
            cells = (
                " / ".join(path),
                value["value"],
                *(sampling or (None, None)),
                *(measurement or (None, None)),
            )
            yield path, dict(zip(_FIGURE_COLUMNS, cells, strict=True))
        case dict():
            for name, child in value.items():
                if name not in (*_NAMING_FIELDS, "mark"):  # outlines are no figures
                    yield from _figure_rows((*path, name), child)
        case list():
            for number, child in enumerate(value, 1):
                yield from _figure_rows((*path, _item_name(child) or str(number)), child)
        case _:
            yield path, {"figure": " / ".join(path), "value": value}


def _item_name(item: Any) -> str:
    if not isinstance(item, dict):
        return ""
    return " ".join(
        "whole image" if item[f] is None else str(item[f]) for f in _NAMING_FIELDS if f in item
    )


def _case_rows(cohort: Cohort, cases: Sequence[Case]) -> Iterator[Row]:
    for case in cases:
        result, truth = case.result, case.truth
        yield {
            "case": case.number,
            "status": "failed" if result.failures else "analysed",
            "reason": "; ".join(each.reason for each in result.failures),
            "device": case.device,
            "density": truth.density,
            "findings": "" if truth.kinds is None else "|".join(sorted(truth.kinds)) or "none",
            "malignant": "" if truth.is_malignant is None else int(truth.is_malignant),
            "suspicion": result.score.estimate if result.score else "",
            "cad_density": result.density.category if result.density else "",
            "percent_dense": result.density.percent.estimate if result.density else "",
            "required_marks": len(result.required_marks) if result.was_searched else "",
        }
    for member, reason in cohort.left_out:
        yield {"case": member.number, "status": "left out", "reason": reason}


def _key_rows(cohort: Cohort) -> Iterator[Row]:
    members = cohort.members + [member for member, _ in cohort.left_out]
    for member in sorted(members, key=lambda each: each.number):
        image = member.image
        yield {
            "case": member.number,
            "file": image.name,
            "patient": image.truth.patient,
            "study": image.truth.study,
        }
