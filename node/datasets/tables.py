"""CSV tables as spreadsheets save them, and for spreadsheets to open."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from node import durable
from node.errors import InputError

_GROUPED = re.compile(r"\d{1,3}([.,' \xa0\u202f])\d{3}(?!\1)([.,]\d+)|\d{1,3}[' \xa0\u202f]\d{3}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Row:
    """One row, with its place for error messages. A blank cell means unknown."""

    path: Path
    line: int
    cells: Mapping[str, str]
    decimal_mark: str

    @property
    def place(self) -> str:
        """The file and row."""
        return f"{self.path}, row {self.line}"

    def error(self, cause: str) -> InputError:
        """Return an error that names this row."""
        return InputError(f"{self.place}: {cause}")

    def text(self, column: str) -> str:
        """Return a cell, or "" if the table has no such column."""
        return self.cells.get(column, "")

    def required(self, column: str) -> str:
        """Return a cell that must not be blank."""
        if not self.text(column):
            raise self.error(f"{column} is blank")
        return self.text(column)

    def choice[T](self, column: str, meanings: Mapping[str, T]) -> T | None:
        """Return what a cell's word stands for, in any letter case."""
        word = re.sub(r"[.,]0+$", "", self.text(column).casefold())
        if word and word not in meanings:
            raise self.error(f"{column} is {self.text(column)!r}; use one of {', '.join(meanings)}")
        return meanings.get(word)

    def required_choice[T](self, column: str, meanings: Mapping[str, T]) -> T:
        """Return what a cell that must not be blank stands for."""
        meaning = self.choice(column, meanings)
        if meaning is None:
            raise self.error(f"{column} is blank")
        return meaning

    def flag(self, column: str) -> bool | None:
        """Return a cell of 1 or 0."""
        return self.choice(column, _FLAGS)

    def number(self, column: str) -> float:
        """Return a number with a decimal point or comma."""
        cell = self.required(column)
        if re.fullmatch(r"[1-9][.,]\d{3}", cell) and self.decimal_mark not in cell:
            raise self.error(f"{column} is {cell!r}, which is ambiguous; drop the thousands mark")
        ungrouped = re.sub(r"\D", "", cell, count=1) if _GROUPED.fullmatch(cell) else cell
        plain = ungrouped.replace(",", ".")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise self.error(f"{column} is {cell!r}, which is not a number")
        return float(plain)

    def identifier(self, column: str) -> str:
        """Return a cell that tells patients or studies apart."""
        cell = self.text(column)
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
            raise self.error(
                f"{column} is {cell!r}, which a spreadsheet has rounded; store it as text"
            )
        return cell


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Read a table that has these columns. Titles above the header and blank rows are skipped."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(_rows(path, list(file), required, optional))
    except csv.Error as error:
        raise InputError(f"{path} is no table ({error})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8; save it as 'CSV UTF-8'") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def as_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> bytes:
    """Return a table in which no text can be taken for a formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(dict.fromkeys(c for row in rows for c in row)))
    writer.writeheader()
    writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)
    return text.getvalue().encode()


def write_table(
    path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write one."""
    durable.write(path, as_csv(rows, columns))


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _column_names(cells: Iterable[str]) -> list[str]:
    names = (re.sub(r"[\s_-]+", "_", cell.strip().casefold()) for cell in cells)
    return [name.replace("bi_rads", "birads") for name in names]


def _rows(
    path: Path, lines: list[str], required: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    start, delimiter = _header(path, lines, required[0])
    records = _records(path, lines, start, delimiter)
    columns = _column_names(next(records)[1])
    header = Row(path, start + 1, {}, "")
    if missing := [column for column in required if column not in columns]:
        raise header.error(f"no column named {', '.join(missing)}")
    for absent in (column for column in optional if column not in columns):
        if near := difflib.get_close_matches(absent, columns, n=1, cutoff=0.8):
            raise header.error(f"the column {near[0]} would be ignored; should it be {absent}?")
    if repeated := {column for column in columns if column and columns.count(column) > 1}:
        raise header.error(f"more than one column named {', '.join(sorted(repeated))}")
    for line, cells in records:
        named = dict(zip(columns, map(str.strip, cells), strict=False))
        row = Row(path, line, named, "," if delimiter == ";" else ".")
        if "".join(cells[len(columns) :]).strip():
            raise row.error("more cells than the header has; is a decimal comma unquoted?")
        if any(named.values()) and _column_names(cells) != columns:
            yield row


def _records(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Number the rows as a spreadsheet does, in which a cell may span lines."""
    row = start
    try:
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            yield (row := row + 1), cells
    except csv.Error as error:
        raise InputError(f"{path}, row {row + 1}: broken quoting ({error})") from error


def _header(path: Path, lines: list[str], first_column: str) -> tuple[int, str]:
    for index, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if first_column in _column_names(cells):
                return index, delimiter
    raise InputError(f"{path}: no header row with a column named {first_column}")
