"""The shipped models, each with its card."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from processing.network import Network

FOLDER = Path(__file__).parent

T = TypeVar("T")


def network(name: str) -> Network:
    """Load a network."""
    return Network((FOLDER / f"{name}.onnx").read_bytes())


def parameters(name: str, shape: type[T]) -> T:
    """Load a small fitted model."""
    return TypeAdapter(shape).validate_json((FOLDER / f"{name}.json").read_bytes())
