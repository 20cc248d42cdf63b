"""The running node: a listener and some loops around one ledger."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from node import heap
from node.config.peers import DimseDestination
from node.config.root import Config
from node.intake.admission import Admission
from node.intake.completion import Transfers
from node.intake.incoming import streaming_into
from node.intake.listener import Listener
from node.intake.spool import Spool
from node.intake.storing import Storing
from node.ledger.database import Ledger
from node.loop import Loop
from node.pacs.commitment import Notary, take_report
from node.pacs.courier import Courier
from node.storage.housekeeping import Housekeeper
from node.work.coordinator import Coordinator
from node.work.dispatch import silence
from node.work.jobs import Jobs
from node.work.reprocessing import Reprocessor
from node.work.scheduling import Scheduler
from node.work.workers import Workers

# The coordinator looks at the ledger four times a second, and waits a minute at most for it.
STALLED_SECONDS = 90


@dataclass(frozen=True)
class RunningNode:
    """A node that has started."""

    port: int
    ledger: Ledger
    listener: Listener
    coordinator: Coordinator
    loops: list[Loop]
    storing: Storing

    def hurry(self) -> None:
        """Have every part look at the ledger now, even one that is waiting out an outage."""
        for each in self.loops:
            each.hurry()

    def faults(self) -> list[str]:
        """Name what keeps it from working."""
        failing = [f"the {x.name} is failing; see the log" for x in self.loops if x.is_failing]
        return self.breakdowns() + failing + list(filter(None, [self.coordinator.pool.problem]))

    def breakdowns(self) -> list[str]:
        """Name the faults that a restart would mend."""
        found = [f"the {each.name} has stopped" for each in self.loops if not each.is_alive]
        if not self.listener.is_alive:
            found.append("no association is accepted")
        if time.monotonic() - self.coordinator.stepped_at > STALLED_SECONDS:
            found.append("the coordinator is stuck")
        return found

    def drain(self, is_too_late: Callable[[], bool]) -> None:
        """Take nothing new, and finish the transfers, jobs and deliveries that are in hand."""
        parts: list[Listener | Loop] = [self.listener, *self.loops]
        for part in parts:
            part.drain()
        quiet_looks = 0
        while quiet_looks < 2 and not is_too_late():  # one part may be handing over to another
            time.sleep(0.05)
            quiet_looks = 0 if any(part.is_busy for part in parts) else quiet_looks + 1


@contextmanager
def running_node(config: Config) -> Iterator[RunningNode]:
    """Run the node for the length of the block."""
    heap.share_one_heap()
    heap.return_large_blocks()
    spool, transfers = Spool.of(config), Transfers()
    with ExitStack() as stack:
        stack.enter_context(spool.sole_use())
        ledger = stack.enter_context(closing(Ledger(config.data_dir)))
        if not config.deliver:
            with ledger.transaction() as session:
                silence(session)
        stack.enter_context(streaming_into(spool, config.limits))
        workers = stack.enter_context(Workers.of(config, waits=True))
        couriers = [Courier(config, each, ledger) for each in config.destinations]

        def wake() -> None:
            for each in (coordinator, *couriers):
                each.wake()

        coordinator = Coordinator(Jobs(config, ledger, spool, workers, transfers), wake)
        storing = Storing(Admission(config, ledger, spool), wake)
        loops = [Housekeeper(config, ledger), *couriers, *_notaries(config, ledger), coordinator]
        listener = Listener(config, storing, transfers, partial(take_report, ledger))
        _start(stack, loops)
        stack.callback(listener.stop)
        port = listener.start()
        # Once C-MOVE has somewhere to go; the scheduler sees what the reprocessor recovers.
        asking = [Reprocessor(config, ledger, storing), Scheduler(config, ledger)]
        _start(stack, asking)
        yield RunningNode(port, ledger, listener, coordinator, loops + asking, storing)


def _notaries(config: Config, ledger: Ledger) -> list[Notary]:
    return [
        Notary(config, each, ledger)
        for each in config.destinations
        if isinstance(each, DimseDestination) and each.commitment
    ]


def _start(stack: ExitStack, loops: list[Loop]) -> None:
    for each in loops:
        each.start()
        stack.callback(each.stop)
