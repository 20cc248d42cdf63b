"""The running node: listener, coordinator and couriers around one ledger."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from node.config import Config
from node.errors import InputError
from node.intake.admission import Admission
from node.intake.completion import Transfers
from node.intake.listener import Listener
from node.intake.spool import Spool
from node.ledger.database import Ledger
from node.pacs.courier import Courier
from node.work.coordinator import Coordinator
from node.work.jobs import Jobs
from node.work.workers import Workers


@contextmanager
def running_node(config: Config) -> Iterator[int]:
    """Run the node for the length of the block, and give the port that it listens on."""
    with ExitStack() as stack:
        ledger = Ledger(config.data_dir)
        stack.callback(ledger.close)
        stack.enter_context(_sole_use(config.data_dir))
        spool, transfers = Spool(config.data_dir), Transfers()
        couriers = [
            Courier(config.listen.ae_title, each, ledger, config.data_dir)
            for each in config.destinations
        ]
        workers = stack.enter_context(Workers.for_analysis(config.workers, config.analysis))

        def wake_all() -> None:
            coordinator.wake()
            for courier in couriers:
                courier.wake()

        coordinator = Coordinator(Jobs(config, ledger, spool, workers, transfers), wake_all)
        parts: list[Courier | Coordinator] = [*couriers, coordinator]
        for part in parts:
            part.start()
            stack.callback(part.stop)
        listener = Listener(
            config, Admission(ledger, spool, config.studies), transfers, coordinator.wake
        )
        stack.callback(listener.stop)
        yield listener.start()


@contextmanager
def _sole_use(data_dir: Path) -> Iterator[None]:
    """Two nodes on one ledger would answer each study twice. The lock dies with the process."""
    with (data_dir / "node.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"another mammocad node is using {data_dir}") from error
        yield
