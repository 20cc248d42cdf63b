"""The whole configuration, and its smaller tables."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, IPvAnyAddress, field_validator, model_validator
from tzlocal import get_localzone

from node.config.peers import AnyDestination, Archive, Dask, Listen, Peer, Sender, Tls
from node.config.routes import Route
from node.config.schedules import Schedule
from node.config.values import ListeningPort, LocalPath, Seconds, Word, is_loopback, nearest
from node.imaging.attributes import MOST_PIXELS
from processing.settings import AnalysisSettings, Section


class Studies(Section):
    """When a study is answered, which of its images count, and how long it is kept."""

    settle_seconds: Seconds = 60
    quiet_seconds: Seconds = 300
    max_age_days: int = Field(default=30, ge=0)
    synthetic_descriptions: tuple[Word, ...] = (
        "C-View",
        "Intelligent 2D",
        "V-Preview",
        "Insight 2D",
        "S-View",
        "Synthetic 2D",
        "Synthesized 2D",
    )
    retain_days: float = Field(default=30, ge=0)
    retain_gigabytes: float | None = Field(default=None, gt=0)
    withheld_days: float | None = Field(default=None, ge=0)
    """After this, the files of a study whose result is not to be sent go too."""
    record_days: float | None = Field(default=None, ge=1)
    """After this, a study without files is erased from the ledger."""


class Limits(Section):
    """Above what real devices send: a tomosynthesis volume has up to 3 GB."""

    associations: int = Field(default=32, ge=1, le=200)
    object_megabytes: float = Field(default=4096, gt=0)
    image_megapixels: float = Field(default=MOST_PIXELS / 1e6, gt=0, le=MOST_PIXELS / 1e6)
    idle_seconds: float = Field(default=120, ge=1, le=86_400)
    reserve_megabytes: float = Field(default=2048, ge=1)
    """Of the disk, kept free for results and the ledger."""
    drain_seconds: Seconds = 60


class Console(Section):
    """The web console, with `/health` and `/metrics`."""

    host: Word = "127.0.0.1"
    port: ListeningPort | None = None
    """By default 8080, if that is free."""
    certificate: LocalPath | None = None
    private_key: LocalPath | None = None
    proxy: IPvAnyAddress | None = None
    """The address of a reverse proxy that does the TLS."""
    idle_minutes: float = Field(default=30, gt=0)
    session_hours: float = Field(default=12, gt=0)

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("give both certificate and private_key")
        if not (is_loopback(self.host) or self.certificate or self.proxy):
            raise ValueError(
                "it shows patient data, so off loopback it needs certificate and private_key, "
                "or the address of a proxy that does the TLS"
            )
        return self


class Log(Section):
    """What goes to standard error."""

    format: Literal["text", "json"] = "text"
    level: Literal["info", "warning", "error"] = "info"


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "mammocad"


def _default_workers() -> int:
    # More than eight would mostly wait for images, and each may take 1.5 GB.
    usable = (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    return min(len(usable), 8)


class Config(Section):
    """The whole file."""

    data_dir: LocalPath = Field(default_factory=_default_data_dir)
    workers: int = Field(default_factory=_default_workers, ge=1, le=256)
    deliver: bool = True
    time_zone: Word | None = None
    listen: Listen = Listen()
    tls: Tls | None = None
    senders: tuple[Sender, ...] = ()
    destinations: tuple[AnyDestination, ...] = ()
    archive: Archive | None = None
    dask: Dask | None = None
    routes: tuple[Route, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    studies: Studies = Studies()
    limits: Limits = Limits()
    console: Console = Console()
    log: Log = Log()
    analysis: AnalysisSettings = AnalysisSettings()

    @property
    def zone(self) -> ZoneInfo:
        """The site's time zone; by default the machine's."""
        return ZoneInfo(self.time_zone) if self.time_zone else get_localzone()

    @property
    def called_titles(self) -> set[str]:
        """The AE titles that the node answers to."""
        return {self.listen.ae_title, *(x for route in self.routes for x in route.called or ())}

    def tls_for(self, peer: Peer) -> Tls | None:
        """Return the certificates for associations with a peer, or None if they are plain."""
        return None if peer.tls is False else self.tls

    @field_validator("time_zone")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name and name not in (known := available_timezones()):
            raise ValueError(f"{name} is no time zone of the IANA list{nearest(name, known)}")
        return name

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        checks = _repeated_names, _tls_faults, _route_faults, _schedule_faults
        if faults := [fault for check in checks for fault in check(self)]:
            raise ValueError("; ".join(faults))
        return self


def _repeated_names(config: Config) -> Iterator[str]:
    for table in ("destinations", "routes", "schedules"):
        names = Counter(each.name for each in getattr(config, table))
        yield from (f"two {table} are named {name!r}" for name, n in names.items() if n > 1)


def _tls_faults(config: Config) -> Iterator[str]:
    if config.tls:
        if config.listen.plain_port is None:
            plain = (each for each in config.senders if each.tls is False)
            yield from (f"{each.ae_title} has tls = false: set listen.plain_port" for each in plain)
        return
    for each in (*config.senders, *config.destinations, config.archive):
        if isinstance(each, Peer) and each.tls:
            yield f"{each.ae_title} has tls = true, which needs a [tls] table"
    if config.listen.plain_port is not None:
        yield "listen.plain_port needs a [tls] table: without one, listen.port is plain"


def _route_faults(config: Config) -> Iterator[str]:
    known, catch_all = [each.name for each in config.destinations], None
    for route in config.routes:
        for name in (*(route.destinations or ()), *route.forward):
            if name not in known:
                yield f"route {route.name!r}: no destination is named {name!r}" + nearest(
                    name, known
                )
        if route.decides and catch_all:
            yield f"route {route.name!r} is never reached: {catch_all!r} takes every study"
        elif route.decides and route.is_unconditional:
            catch_all = route.name


def _schedule_faults(config: Config) -> Iterator[str]:
    for each in () if config.archive else config.schedules:
        if "missing" in each.take:
            yield f"schedule {each.name!r} needs an [archive] to find missing studies in"
        elif each.confirm_patient and each.deliver != "never":
            yield (
                f"schedule {each.name!r} needs an [archive] to confirm patients with, "
                "or confirm_patient = false"
            )
