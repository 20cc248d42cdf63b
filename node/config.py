"""The node's TOML configuration."""

import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, ValidationError, model_validator

from node.errors import InputError
from processing.fuzzy.language import RuleError, read_rules
from processing.settings import RULED_SECTIONS, AnalysisSettings, DeviceProfile, Section

ResultKind = Literal["cad-sr", "measurements", "captures", "presentation-state"]


def _check_ae_title(title: str) -> str:
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title is 1 to 16 ASCII characters, without a backslash")
    return title


Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AeTitle = Annotated[Word, AfterValidator(_check_ae_title)]
Seconds = Annotated[float, Field(ge=0)]


class Listen(Section):
    """Where the node accepts associations."""

    ae_title: AeTitle = "MAMMOCAD"
    host: Word = "127.0.0.1"
    port: int = Field(default=11112, ge=0, le=65535)
    """0 takes any free port."""


class Sender(Section):
    """A caller that is let in."""

    ae_title: AeTitle
    host: Word
    secondary_capture: bool = False
    settle_seconds: Seconds | None = None
    quiet_seconds: Seconds | None = None


class Destination(Section):
    """A node that gets the results."""

    name: Word
    ae_title: AeTitle
    host: Word
    port: int = Field(ge=1, le=65535)
    results: tuple[ResultKind, ...] = Field(
        default=("cad-sr", "measurements", "captures"), min_length=1
    )


class Studies(Section):
    """When a study is answered, and which of its images count."""

    settle_seconds: Seconds = 60
    quiet_seconds: Seconds = 300
    max_age_days: int = Field(default=30, ge=0)
    synthetic_descriptions: tuple[Word, ...] = (
        "C-View",
        "Intelligent 2D",
        "V-Preview",
        "Insight 2D",
        "S-View",
        "Synthetic 2D",
        "Synthesized 2D",
    )


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "mammocad"


def _default_workers() -> int:
    # More than eight would mostly wait for images, and each may take 1.5 GB.
    usable = (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    return min(len(usable), 8)


class Config(Section):
    """The whole file."""

    data_dir: Path = Field(default_factory=_default_data_dir)
    workers: int = Field(default_factory=_default_workers, ge=1, le=256)
    listen: Listen = Listen()
    senders: tuple[Sender, ...] = ()
    destinations: tuple[Destination, ...] = ()
    studies: Studies = Studies()
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="after")
    def _destinations_differ(self) -> Self:
        names = [destination.name for destination in self.destinations]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two destinations are named {repeated.pop()!r}")
        return self


def load_config(path: Path | None) -> Config:
    """Read a file. Without one, the waits are short, for someone trying the node by hand."""
    if path is None:
        return Config(studies=Studies(settle_seconds=2, quiet_seconds=10))
    try:
        tables = tomllib.loads(_read_text(path))
        for name in RULED_SECTIONS:
            _inline_rules(tables, name, path)
        _inline_profiles(tables, path)
        # Strictly, or `port = true` would be port 1; only from JSON are lists tuples even then.
        config = Config.model_validate_json(json.dumps(tables, default=str), strict=True)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
    # Relative to the file, so that every command finds the same ledger from any folder.
    return config.model_copy(
        update={"data_dir": path.absolute().parent / os.path.expanduser(config.data_dir)}
    )


def _inline_rules(tables: dict[str, Any], stage: str, config_path: Path) -> None:
    """Replace `rules_file` by its text: tasks see no path, and a result records its rules."""
    analysis = tables.get("analysis")
    match analysis.get(stage, {}) if isinstance(analysis, dict) else {}:
        case {"rules_file": name} as section:
            if not isinstance(name, str) or "rules" in section:
                raise InputError(f"{config_path}: give either rules_file, in quotes, or rules")
            path = config_path.parent / os.path.expanduser(section.pop("rules_file"))
            section["rules"] = _read_text(path)
            try:
                read_rules(section["rules"], RULED_SECTIONS[stage].vocabulary)
            except RuleError as error:
                raise InputError(f"{path}: {error}") from error


def _inline_profiles(tables: dict[str, Any], config_path: Path) -> None:
    """Replace `profiles_dir` by the profiles in it, for the same reasons."""
    match tables:
        case {"analysis": {"uncertainty": {"profiles_dir": name} as section}}:
            if not isinstance(name, str) or "devices" in section:
                raise InputError(f"{config_path}: give either profiles_dir, in quotes, or devices")
            folder = config_path.parent / os.path.expanduser(section.pop("profiles_dir"))
            if not (paths := sorted(folder.glob("[!.]*.json"))):
                raise InputError(f"{folder} holds no profile; `mammocad calibrate` makes them")
            section["devices"] = [_read_profile(each).model_dump() for each in paths]


def _read_profile(path: Path) -> DeviceProfile:
    try:
        return DeviceProfile.model_validate_json(_read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a device profile: {explain(error)}") from error


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: save the file as UTF-8") from error


def explain(error: ValidationError) -> str:
    """Name each wrong setting; tables of a list count from 1."""
    problems = []
    for problem in error.errors():
        place = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{place[1:] or 'settings'}: {cause.removeprefix('Value error, ')}")
    return "; ".join(problems)
