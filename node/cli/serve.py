"""`mammocad serve`."""

import gc
import logging
import signal
import time

from node import RESEARCH_NOTICE, systemd
from node.cli.options import ConfigFile, configured

log = logging.getLogger(__name__)


def serve(config_file: ConfigFile = None) -> None:
    """Run the node. With no configuration: loopback only, results kept in the data folder."""
    from node.console.server import serving
    from node.logs import start_logging
    from node.service import running_node

    config = configured(config_file)
    start_logging(config.log.level, as_json=config.log.format == "json")
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    with (
        running_node(config) as node,
        serving(config, node) as url,
    ):
        gc.freeze()  # or each full collection would walk all the libraries, and stall every thread
        log.info(RESEARCH_NOTICE)
        log.info("results are kept in %(folder)s", {"folder": config.data_dir / "results"})
        if url:
            log.info("the console is at %(url)s", {"url": url})
        if not config.deliver:
            log.warning("this is a silent trial: no result is sent while deliver = false")
        facts = {"ae_title": config.listen.ae_title, "host": config.listen.host, "port": node.port}
        log.info(
            "%(ae_title)s is listening on %(host)s:%(port)d" + " for TLS" * bool(config.tls), facts
        )
        systemd.notify("READY=1")
        while not signals:
            if not node.breakdowns():
                systemd.notify("WATCHDOG=1")
            time.sleep(0.25)
        log.info("stopping once the work in hand is done; a second signal stops at once")
        systemd.notify("STOPPING=1")
        deadline = time.monotonic() + config.limits.drain_seconds
        node.drain(lambda: len(signals) > 1 or time.monotonic() > deadline)
