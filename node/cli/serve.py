"""`mammocad serve`."""

import logging
import signal
import threading

from node import RESEARCH_NOTICE
from node.cli.options import ConfigFile, configured

log = logging.getLogger(__name__)


def serve(config_file: ConfigFile = None) -> None:
    """Run the node. With no configuration: loopback only, results kept in the data folder."""
    from node.logs import start_logging
    from node.service import running_node

    config = configured(config_file)
    start_logging()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with running_node(config) as port:
        log.info(RESEARCH_NOTICE)
        log.info("results are kept in %s", config.data_dir / "results")
        log.info("%s is listening on %s:%d", config.listen.ae_title, config.listen.host, port)
        while not stopping.wait(1):  # a signal that another thread takes wakes no endless wait
            pass
        log.info("stopping")
