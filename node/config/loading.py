"""Reading the configuration file, and the files that it names."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from node.config.mistakes import explain
from node.config.root import Config, Studies
from node.errors import InputError
from processing.fuzzy.language import RuleError, read_rules
from processing.settings import RULED_SECTIONS, DeviceProfile


def load_config(path: Path | None) -> Config:
    """Read a file. Without one, the waits are short, for someone trying the node by hand."""
    if path is None:
        return Config(studies=Studies(settle_seconds=2, quiet_seconds=10))
    try:
        tables = tomllib.loads(read_text(path))
        for name in RULED_SECTIONS:
            _inline_rules(tables, name, path)
        _inline_profiles(tables, path)
        # Strictly, or `port = true` would be port 1; only from JSON are lists tuples even then.
        return Config.model_validate_json(
            json.dumps(tables, default=str), strict=True, context=path.absolute().parent
        )
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
    except ValueError as error:  # of TOML's syntax, or a number with thousands of digits
        raise InputError(f"{path}: {error}") from error


def _inline_rules(tables: dict[str, Any], stage: str, config_path: Path) -> None:
    """Replace `rules_file` by its text: tasks see no path, and a result records its rules."""
    analysis = tables.get("analysis")
    match analysis.get(stage, {}) if isinstance(analysis, dict) else {}:
        case {"rules_file": name} as section:
            if not isinstance(name, str) or "rules" in section:
                raise InputError(f"{config_path}: give either rules_file, in quotes, or rules")
            path = config_path.parent / os.path.expanduser(section.pop("rules_file"))
            section["rules"] = read_text(path)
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
        return DeviceProfile.model_validate_json(read_text(path))
    except ValidationError as error:
        cause = explain(error, DeviceProfile)
        raise InputError(f"{path} is not a device profile: {cause}") from error


def read_text(path: Path) -> str:
    """Return a file that an administrator has written."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: save the file as UTF-8") from error
