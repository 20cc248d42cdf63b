"""The node's real ledger, rules and jobs, driven step by step on a clock that the test sets."""

import time

from sqlalchemy import select

from node.config import Config, Destination, Sender
from node.intake.admission import Admission
from node.intake.completion import Transfers
from node.intake.spool import Spool
from node.ledger import overview
from node.ledger.database import Ledger
from node.ledger.tables import Delivery, DeliveryState, Run, Study
from node.results.document import read_document
from node.work.jobs import Jobs
from node.work.plan import due_jobs
from node.work.workers import Workers
from tests.support.images import NO_TRIALS, as_bytes

MODALITY = Sender(ae_title="MODALITY", host="127.0.0.1")
PACS = Destination(name="pacs", ae_title="PACS", host="127.0.0.1", port=4242)


class InlineWorkers(Workers):
    def __init__(self):
        self.tasks = []

    def run(self, task, *args, **kwargs):
        self.tasks.append(task.__name__)
        return task(*args, **kwargs)


class Bench:
    def __init__(self, folder):
        self.now = time.time()
        self.ledger, self.spool = Ledger(folder), Spool(folder)
        self.workers, self.transfers = InlineWorkers(), Transfers(self.clock)
        self.config = Config(data_dir=folder, destinations=(PACS,), analysis=NO_TRIALS)

    def clock(self):
        return self.now

    def receive(self, *datasets, sender=MODALITY):
        admission = Admission(self.ledger, self.spool, self.config.studies, self.clock)
        for dataset in datasets:
            path = self.spool.data_dir / "received"
            path.write_bytes(as_bytes(dataset))
            admission.admit(path, sender)

    def due(self):
        jobs = Jobs(self.config, self.ledger, self.spool, self.workers, self.transfers, self.clock)
        with self.ledger.transaction() as session:
            return list(due_jobs(session, jobs))

    def wait(self, seconds):
        """Let time pass, and do all the work that is then due."""
        self.now += seconds
        for _ in range(100):
            if not (due := self.due()):
                return
            due[0][1]()
        raise AssertionError("the work never ends")

    def answer(self, *datasets, **options):
        self.receive(*datasets, **options)
        self.wait(301)

    def deliver(self):
        """What a courier would record for everything pending."""
        with self.ledger.transaction() as session:
            for each in session.scalars(select(Delivery).filter_by(state=DeliveryState.PENDING)):
                each.state, each.was_offered = DeliveryState.DELIVERED, True

    def documents(self):
        with self.ledger.transaction() as session:
            return [
                read_document(t) for t in session.scalars(select(Run.document).order_by(Run.id))
            ]

    def delivery_states(self):
        """For each run, the states of its deliveries."""
        with self.ledger.transaction() as session:
            runs = session.scalars(select(Run).order_by(Run.id))
            return [{each.state.value for each in run.deliveries} for run in runs]

    def status(self):
        with self.ledger.transaction() as session:
            studies = session.scalars(select(Study)).all()
            return "\n".join(line for study in studies for line in overview.study_lines(study))

    def stored_images(self):
        return sorted(self.spool.data_dir.glob("images/*/*.dcm"))
