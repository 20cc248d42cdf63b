"""The shipped models, each with its card."""

from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from processing.network import Network
from processing.settings import Processor

FOLDER = Path(__file__).parent


def network(name: str, processor: Processor = "cpu") -> Network:
    """Return a network."""
    return Network(FOLDER / f"{name}.onnx", processor)


def usable_processors() -> list[Processor]:
    """Return what networks can run on here."""
    return [each for each in get_args(Processor) if network("singles", each).is_usable]


def parameters[T](name: str, shape: type[T]) -> T:
    """Load a small fitted model."""
    return TypeAdapter(shape).validate_json((FOLDER / f"{name}.json").read_bytes())
