"""Logging that cannot carry a patient's identity.

A message takes its facts from a dict, whose keys become the fields of a JSON line.
"""

import json
import logging
import sqlite3
import traceback
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydicom import config


class _Text(logging.Formatter):
    def formatException(self, ei: Any) -> str:  # noqa: N802
        """An exception's message may quote a header or a path, so only the system's is kept."""
        error = getattr(ei[1], "orig", ei[1])
        cause = error if isinstance(error, sqlite3.Error) else getattr(error, "strerror", None)
        name = type(error).__name__ + (f": {cause}" if cause else "")
        return "".join([*traceback.format_tb(ei[2]), name])


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(record.args if isinstance(record.args, Mapping) else {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def quieten_dicom_libraries() -> None:
    """Their warnings quote header values, and real headers break the rules all the time."""
    config.settings.reading_validation_mode = config.IGNORE
    config.settings.writing_validation_mode = config.IGNORE
    for library in ("pydicom", "pynetdicom"):
        logging.getLogger(library).propagate = False
        warnings.filterwarnings("ignore", module=library)


def start_logging(level: str = "info", *, as_json: bool = False) -> None:
    """Log mammocad's own events to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    for package in ("node", "processing"):
        logging.getLogger(package).setLevel(level.upper())
