"""Trying out everything that a configuration names."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from node.config.root import Config
from node.errors import InputError
from node.intake.negotiation import addresses
from node.intake.spool import Spool
from node.ledger.database import LEDGER_FILE, Ledger
from node.pacs import archive, tls
from node.pacs.association import UnreachableError, echo
from node.pacs.courier import outlet_for
from node.work.workers import Workers, check_processor
from processing.lesions import STALE_CALIBRATION, has_stale_calibration


def findings(config: Config) -> Iterator[tuple[str, str]]:
    """Yield each subject with its problem, if it has one. Peers are called side by side."""
    yield "configuration", ""
    yield f"{len(config.analysis.clusters.rule_system.rules)} rules for clusters", ""
    if config.analysis.masses.calibration:
        yield "site calibration", STALE_CALIBRATION * has_stale_calibration(config.analysis)
    trials = dict(_trials(config))
    with ThreadPoolExecutor(8) as threads:
        yield from zip(trials, threads.map(_problem, trials.values()), strict=True)


def _trials(config: Config) -> Iterator[tuple[str, Callable[[], object]]]:
    yield f"data folder {config.data_dir}", partial(_try_folder, config)
    if config.tls:
        yield "certificates", partial(tls.server_context, config.tls)
    if config.dask:
        yield "Dask cluster", lambda: Workers.of(config).pool.stop()
    elif config.analysis.processor != "cpu":
        yield "GPU", partial(check_processor, config.analysis)
    for sender in config.senders:
        yield f"sender {sender.ae_title} at {sender.host}", partial(_look_up, sender.host)
    for each in config.destinations:
        yield f"destination {each.name}", outlet_for(config, each).probe
    if pacs := config.archive:
        yield (
            "archive",
            partial(echo, config, pacs, [archive.FIND, archive.RETRIEVE[pacs.retrieve]]),
        )


def _problem(trial: Callable[[], object]) -> str:
    try:
        trial()
    except (InputError, UnreachableError) as error:
        return str(error)
    return ""


def _look_up(host: str) -> None:
    if not addresses(host):
        raise InputError("the host name is unknown")


def _try_folder(config: Config) -> None:
    folder = config.data_dir
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write in {existing}")
    if (folder / LEDGER_FILE).exists():
        Ledger(folder).close()
    if replace(Spool.of(config), data_dir=existing).is_full:
        raise InputError(f"less than {config.limits.reserve_megabytes:g} MB is free")
