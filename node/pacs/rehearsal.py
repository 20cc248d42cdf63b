"""What the node would do with a file, in words."""

import time
from collections.abc import Iterator
from pathlib import Path

from pydicom.misc import is_dicom

from node.config.peers import Sender
from node.config.root import Config
from node.config.values import nearest
from node.errors import InputError
from node.intake.admission import is_old, vetted
from node.intake.description import Description
from node.intake.negotiation import Caller
from node.pacs.routing import Arrival, addressees, forwards_of, route_of, settings_of


def rehearse(config: Config, path: Path, calling: str | None, called: str | None) -> Iterator[str]:
    """Yield lines for each sender that might bring it."""
    if not is_dicom(path):
        raise InputError(f"{path}: not a DICOM file (it lacks the DICM prefix)")
    called = (called or config.listen.ae_title).strip()
    if called not in config.called_titles:
        raise InputError(
            f"the node refuses calls to {called}{nearest(called, config.called_titles)}"
        )
    for sender in _senders(config, calling):
        yield f"{path}, from {sender.ae_title} to {called}"
        try:
            description, _ = vetted(config, path, Caller(sender, sender.host, called))
        except InputError as error:
            yield f"  refused: {error}"
            continue
        arrival = Arrival(sender.ae_title, called, description.attributes)
        yield from (f"  {line}" for line in _fate(config, description, arrival))


def _senders(config: Config, calling: str | None) -> list[Sender]:
    listed = {each.ae_title: each for each in config.senders}
    if not listed:
        return [Sender.model_construct(ae_title=(calling or "ANYONE").strip(), host="localhost")]
    if calling and calling.strip() not in listed:
        raise InputError(f"{calling} is not a listed sender{nearest(calling, listed)}")
    return [listed[calling.strip()]] if calling else list(listed.values())


def _fate(config: Config, description: Description, arrival: Arrival) -> Iterator[str]:
    yield from (f"forwarded unchanged to {name}" for name in forwards_of(config, arrival))
    if description.exclusion:
        yield f"set aside: {description.exclusion.reason}"
    if not description.is_mammogram:
        return
    route = route_of(config, [arrival])
    yield (
        f"meets route {route.name!r}"
        if route in config.routes
        else "meets no route: the defaults apply"
    )
    if route.skip:
        yield "its study is skipped"
        return
    masses, is_late = settings_of(config, route).masses, is_old(config, description, time.time())
    point = f"threshold {masses.threshold:g}" if masses.threshold else masses.operating_point
    yield f"operating point {point}, priority {'last' if is_late else route.priority or 'normal'}"
    wanted = addressees(config, route)
    yield from (f"results for {name}: {', '.join(kinds)}" for name, kinds in wanted.items())
    if not config.deliver:
        yield "no result is sent while deliver = false"
    elif not wanted:
        yield "no destination is to get its results"
    elif is_late:
        yield "older than max_age_days, so no result is sent until `mammocad reprocess`"
