"""Saying what is wrong with a configuration, and what was probably meant."""

import re
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from node.config.root import Config
from node.config.values import nearest


def explain(error: ValidationError, model: type[BaseModel] = Config) -> str:
    """Name each wrong setting; tables of a list count from 1."""
    problems = []
    for problem in error.errors():
        steps = [step for step in problem["loc"] if not str(step).startswith("<")]  # a union's tags
        place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)
        path = tuple(step for step in steps if isinstance(step, str))
        problems.append(f"{place[1:] or 'settings'}: {_cause(problem, path, model)}")
    return "; ".join(problems)


def _cause(problem: ErrorDetails, path: tuple[str, ...], model: type[BaseModel]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    match problem["type"]:
        case "extra_forbidden":
            return "no such setting" + _meant(path, set(_settings(model)))
        case "literal_error":
            return message + nearest(str(problem["input"]), re.findall("'(.+?)'", message))
        case _:
            return message


def _meant(path: tuple[str, ...], valid: set[tuple[str, ...]]) -> str:
    if path in valid:
        return " for this kind of destination"
    # In TOML a key belongs to the table above it, so a right name is often in the wrong place.
    homes = sorted(each[:-1] for each in valid if each[-1] == path[-1])
    if len(homes) == 1 or () in homes:
        return "; it belongs " + (f"in [{'.'.join(homes[0])}]" if homes[0] else "before any table")
    siblings = sorted(each[-1] for each in valid if each[:-1] == path[:-1])
    return nearest(path[-1], siblings) or f"; there are {', '.join(siblings)}"


def _settings(annotation: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (*path, name)
            yield from _settings(field.annotation, (*path, name))
    for argument in get_args(annotation):
        yield from _settings(argument, path)
