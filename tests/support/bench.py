"""The node's real ledger, rules and jobs, driven step by step on a clock that the test sets."""

import time
from datetime import UTC
from types import SimpleNamespace

from sqlalchemy import select, text

from node import durable
from node.config.peers import DimseDestination, Sender
from node.config.root import Config
from node.intake.admission import Admission
from node.intake.completion import Transfers
from node.intake.negotiation import Caller
from node.intake.spool import Spool
from node.intake.storing import Storing
from node.ledger import lookup, overview
from node.ledger.database import Ledger
from node.ledger.states import DeliveryState, Sending
from node.ledger.tables import Delivery, Request, Run, Study
from node.pacs.courier import mark_delivered
from node.reports.status import study_lines
from node.results.document import read_document
from node.storage import retention
from node.storage.housekeeping import Housekeeper, empty_trash
from node.work.jobs import Jobs
from node.work.plan import due_jobs
from node.work.reprocessing import Reprocessor
from node.work.requests import ask
from node.work.scheduling import Scheduler
from node.work.workers import Workers
from tests.support.images import NO_TRIALS, as_bytes

MODALITY = Sender(ae_title="MODALITY", host="127.0.0.1")
PACS = DimseDestination(name="pacs", ae_title="PACS", host="127.0.0.1", port=4242)
DAY_SECONDS = 86_400


class InlineWorkers(Workers):
    pool = SimpleNamespace(shares_disk=False)

    def __init__(self):
        self.tasks = []

    def run(self, task, *args, **kwargs):
        self.tasks.append(task.__name__)
        return task(*args, **kwargs)


class Bench:
    def __init__(self, folder):
        self.now = time.time()
        self.config = Config(data_dir=folder, destinations=(PACS,), analysis=NO_TRIALS)
        self.ledger, self.workers = Ledger(folder), InlineWorkers()
        self.transfers = Transfers(self.clock)
        durable.make_folder(self.spool.incoming)

    def clock(self):
        return self.now

    def configure(self, **settings):
        """Tables are merged with the present ones."""
        values = self.config.model_dump()
        for name, value in settings.items():
            is_table = isinstance(value, dict) and values[name]
            values[name] = values[name] | value if is_table else value
        self.config = Config.model_validate(values)

    @property
    def spool(self):
        return Spool.of(self.config)

    @property
    def admission(self):
        return Admission(self.config, self.ledger, self.spool, self.clock)

    @property
    def jobs(self):
        return Jobs(self.config, self.ledger, self.spool, self.workers, self.transfers, self.clock)

    @property
    def scheduler(self):
        return Scheduler(self.config, self.ledger, self.clock)

    @property
    def reprocessor(self):
        storing = Storing(self.admission, lambda: None)
        return Reprocessor(self.config, self.ledger, storing, self.clock)

    def receive(self, *datasets, sender=MODALITY, called="MAMMOCAD", **role):
        for dataset in datasets:
            path = self.spool.new_incoming()
            path.write_bytes(as_bytes(dataset))
            self.admission.admit(path, Caller(sender, sender.host, called, **role))
            path.unlink()

    def due(self):
        with self.ledger.transaction() as session:
            return list(due_jobs(session, self.jobs))

    def wait(self, seconds):
        """Let time pass, and do all the work that is then due."""
        self.now += seconds
        self.scheduler.step()
        for _ in range(100):
            if due := self.due():
                due[0].action()
            elif not self.reprocessor.step():
                return empty_trash(self.ledger, self.spool, waits=False)
        raise AssertionError("the work never ends")

    def answer(self, *datasets, **options):
        self.receive(*datasets, **options)
        self.wait(301)

    def request(self, study_uid, fetches=False):
        wish = {
            "sending": Sending.ALWAYS,
            "fetches": fetches,
            "confirms": bool(self.config.archive),
        }
        with self.ledger.transaction() as session:
            ask(session, [Request(study_uid=study_uid, **wish)], "test")

    def reprocess(self, name="1"):
        self.request(*self.ask(f"SELECT uid FROM studies WHERE id = {name}"))
        self.wait(0)

    def forget(self, name, **options):
        with self.ledger.transaction() as session:
            retention.forget(session, lookup.find_study(session, name), "test", **options)
        empty_trash(self.ledger, self.spool, waits=True)
        assert self.ledger.scrub()

    def keep_house(self, days=0):
        self.now += days * DAY_SECONDS
        housekeeper = Housekeeper(self.config, self.ledger, self.clock)
        while housekeeper.step():
            pass

    def deliver(self, state=DeliveryState.DELIVERED, **which):
        """What a courier would record for everything pending."""
        with self.ledger.transaction() as session:
            pending = select(Delivery).filter_by(state=DeliveryState.PENDING, **which)
            for each in session.scalars(pending).all():
                each.state, each.was_offered = state, True
                if state is DeliveryState.DELIVERED:
                    mark_delivered(session, each)

    def change(self, sql):
        with self.ledger.transaction() as session:
            session.execute(text(sql))

    def ask(self, sql):
        with self.ledger.reading() as session:
            return session.scalars(text(sql)).all()

    def documents(self):
        with self.ledger.reading() as session:
            return list(map(read_document, session.scalars(select(Run.document).order_by(Run.id))))

    def delivery_states(self):
        """For each run, why it is withheld, or else the states of its deliveries."""
        with self.ledger.reading() as session:
            runs = session.scalars(select(Run).order_by(Run.id))
            return [run.withheld or {each.state.value for each in run.deliveries} for run in runs]

    def status(self):
        with self.ledger.reading() as session:
            summaries = overview.summaries(session, session.scalars(select(Study)).all())
        return "\n".join(line for each in summaries for line in study_lines(each, UTC))

    def stored_images(self):
        return sorted(self.spool.data_dir.glob("images/*/*.dcm"))
