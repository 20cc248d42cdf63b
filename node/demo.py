"""A node between a stand-in modality and a stand-in PACS, all on loopback."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pynetdicom import AE, AllStoragePresentationContexts, evt

from node.config.peers import DimseDestination, Listen, Provider
from node.config.root import Config, Console, Studies
from node.datasets.synthetic import synthetic_study
from node.errors import InputError
from node.intake.spool import results_folder
from node.ledger import accounts
from node.ledger.database import LEDGER_FILE
from node.ledger.states import Role
from node.ledger.tables import User
from node.pacs.association import UnreachableError, calling, uncompressed
from node.results.document import DOCUMENT_FILE, Document, read_document
from node.service import RunningNode, running_node

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Demo:
    """A node that has answered the synthetic study."""

    config: Config
    node: RunningNode
    document: Document
    folder: Path

    def add_user(self, name: str) -> str:
        """Make an administrator, and return a password that was made up just now."""
        password = secrets.token_urlsafe(12)
        with self.node.ledger.transaction() as session:
            password_hash = accounts.hashed(password)
            session.add(User(name=name, role=Role.ADMINISTRATOR, password_hash=password_hash))
        return password


@contextmanager
def running_demo(data_dir: Path, port: int, say: Callable[[str], None]) -> Iterator[Demo]:
    """Send a synthetic study through a node; the block runs once the receiver has the result."""
    if (data_dir / LEDGER_FILE).exists():  # it might be a real node's
        raise InputError(f"a node has run in {data_dir}; choose another --out")
    received: set[str] = set()
    with _receiver(received) as receiver:
        studies = Studies(settle_seconds=0, quiet_seconds=10)
        config = Config(
            data_dir=data_dir,
            listen=Listen(port=0),
            destinations=(receiver,),
            studies=studies,
            console=Console(port=port),
        )
        with running_node(config) as node:
            say(f"A node is listening on port {node.port}, a receiver on port {receiver.port}.")
            study_uid = _send_study(
                Provider(ae_title=config.listen.ae_title, host=LOOPBACK, port=node.port)
            )
            say("Sent a synthetic study with a mass on the left and a cluster on the right.")
            folder = data_dir / results_folder(study_uid, revision=1)
            _wait_until((folder / DOCUMENT_FILE).exists)
            document = read_document((folder / DOCUMENT_FILE).read_bytes())
            _wait_until(lambda: len(received) == len(document.objects))
            say(f"The receiver got {len(received)} DICOM objects.\n")
            yield Demo(config, node, document, folder)


@contextmanager
def _receiver(received: set[str]) -> Iterator[DimseDestination]:
    def store(event: evt.Event) -> int:
        received.add(event.dataset.SOPInstanceUID)
        return 0

    entity = AE("RECEIVER")
    entity.supported_contexts = AllStoragePresentationContexts
    server = entity.start_server(
        (LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)]
    )
    assert server is not None
    try:
        yield DimseDestination(
            name="receiver",
            ae_title="RECEIVER",
            host=LOOPBACK,
            port=server.server_address[1],
            results=("cad-sr", "measurements", "captures", "presentation-state"),
        )
    finally:
        entity.shutdown()


def _send_study(node: Provider) -> str:
    images = synthetic_study()
    modality = Config(listen=Listen(ae_title="MODALITY"))
    with calling(modality, node, [uncompressed(images[0].SOPClassUID)]) as call:
        call.deadline.allow(PATIENCE_SECONDS)
        for image in images:
            response = call.association.send_c_store(image)
            if response.get("Status") != 0:
                raise UnreachableError(f"the node refused an image: {response.get('ErrorComment')}")
    return str(images[0].StudyInstanceUID)


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"no result after {PATIENCE_SECONDS} s")
        time.sleep(0.05)
