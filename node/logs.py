"""Logging that cannot carry a patient's identity."""

import logging
import warnings

from pydicom import config


def quieten_dicom_libraries() -> None:
    """Their warnings quote header values, and real headers break the rules all the time."""
    config.settings.reading_validation_mode = config.IGNORE
    config.settings.writing_validation_mode = config.IGNORE
    for library in ("pydicom", "pynetdicom"):
        logging.getLogger(library).propagate = False
        warnings.filterwarnings("ignore", module=library)


def start_logging(level: int = logging.INFO) -> None:
    """Log mammocad's own events to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("node", "processing"):
        logging.getLogger(package).setLevel(level)
