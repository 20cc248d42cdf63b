"""The shipped models, each with its card."""

from pathlib import Path

FOLDER = Path(__file__).parent
