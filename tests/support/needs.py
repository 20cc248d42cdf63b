"""Outside programs and data. Without them a test skips on a user's machine, and fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import loopback


def missing(advice):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


def program(name, package):
    """pynetdicom installs its own `storescu`, so folders with a Python script by that name lose."""
    for folder in [*os.get_exec_path(), "/usr/sbin"]:
        found = shutil.which(name, path=folder)
        if found and b"pynetdicom" not in _start(found) and b"pyenv" not in _start(found):
            return found
    return missing(f"needs {name}: apt-get install {package}")


def loopback_only(name):
    if not loopback.is_isolated():
        missing(f"{name} listens on every interface, so it needs a Linux network namespace")


def data(name):
    folder = Path(os.environ.get("MAMMOCAD_DATA", "")) / name
    if "MAMMOCAD_DATA" not in os.environ or not folder.exists():
        missing(f"needs {name} in the folder that MAMMOCAD_DATA names: see docs/development.md")
    return folder


def _start(path):
    with open(path, "rb") as file:
        return file.read(600)
