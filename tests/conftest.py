from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from node.logs import quieten_dicom_libraries
from tests.support.bench import Bench
from tests.support.certificates import site_certificates
from tests.support.peers import Node, Orthanc, StallingLine
from tests.support.web import running_console

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")
quieten_dicom_libraries()


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "data")
    with closing(bench.ledger):
        yield bench


def _ended_afterwards(peer):
    yield peer
    if peer.process:
        peer.process.kill()
        peer.process.wait()


@pytest.fixture
def node(tmp_path):
    yield from _ended_afterwards(Node(tmp_path))


@pytest.fixture
def orthanc(tmp_path):
    yield from _ended_afterwards(Orthanc(tmp_path))


@pytest.fixture
def console(bench):
    """Starts a node with its console, in this process, on the bench's ledger."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(running_console(bench, **settings))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return site_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def stalling_line():
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(StallingLine(*arguments)))
