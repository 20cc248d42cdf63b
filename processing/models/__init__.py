"""The shipped models, each with its card."""

import hashlib
from pathlib import Path
from typing import TypeVar, get_args

from pydantic import TypeAdapter

from processing.network import Network, model_version
from processing.settings import Processor

FOLDER = Path(__file__).parent

T = TypeVar("T")


def network(name: str, processor: Processor = "cpu") -> Network:
    """Return a network."""
    return Network(FOLDER / f"{name}.onnx", processor)


def usable_processors() -> list[Processor]:
    """Return what networks can run on here."""
    return [each for each in get_args(Processor) if network("singles", each).is_usable]


def digest() -> str:
    """Identify all that is shipped here."""
    paths = sorted(each for each in FOLDER.iterdir() if each.suffix in (".onnx", ".json", ".txt"))
    return model_version(*(hashlib.sha256(each.read_bytes()).digest() for each in paths))


def parameters(name: str, shape: type[T]) -> T:
    """Load a small fitted model."""
    return TypeAdapter(shape).validate_json((FOLDER / f"{name}.json").read_bytes())
