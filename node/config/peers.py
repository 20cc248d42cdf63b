"""The node's own address, and those that it talks to."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from node.config.values import (
    ONE_OR_MORE,
    AeTitle,
    ListeningPort,
    LocalPath,
    Port,
    ResultKind,
    Seconds,
    Word,
    is_loopback,
)
from processing.settings import Section


class Listen(Section):
    """Where the node accepts associations."""

    ae_title: AeTitle = "MAMMOCAD"
    host: Word = "127.0.0.1"
    port: ListeningPort = 11112
    plain_port: ListeningPort | None = None
    """Beside a TLS port, for the peers that have `tls = false`."""


class Tls(Section):
    """PEM files. With them every association is encrypted, unless its peer says otherwise."""

    certificate: LocalPath
    private_key: LocalPath
    trusted: LocalPath
    client_certificates: bool = True


class Dask(Section):
    """A Dask cluster that runs the analyses. Whoever can reach it can run programs on it."""

    scheduler: Word
    certificate: LocalPath | None = None
    private_key: LocalPath | None = None
    trusted: LocalPath | None = None
    tasks: int = Field(default=16, ge=1, le=1024)
    """How many the node has under way at once."""
    worker_port: ListeningPort = 0
    """Where the scheduler fetches a worker's results."""

    @property
    def tls(self) -> Tls | None:
        """Its own certificates: DICOM peers' must not open the cluster."""
        if not (self.certificate and self.private_key and self.trusted):
            return None
        return Tls.model_construct(
            certificate=self.certificate, private_key=self.private_key, trusted=self.trusted
        )

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        address = urlsplit(self.scheduler)
        is_bare = self.scheduler == f"{address.scheme}://{address.netloc}" and not address.username
        if address.scheme not in ("tcp", "tls") or not (
            is_bare and address.hostname and address.port
        ):
            raise ValueError("write the scheduler as tls://HOST:PORT")
        if address.scheme == "tls" and not self.tls:
            raise ValueError("tls:// needs certificate, private_key and trusted")
        if address.scheme == "tcp" and not is_loopback(address.hostname):
            raise ValueError("images travel to the scheduler, so off loopback it must be tls://")
        if address.scheme == "tcp" and (self.certificate or self.private_key or self.trusted):
            raise ValueError("certificates are of no use with tcp://; write tls://")
        return self


class Peer(Section):
    """Another DICOM node."""

    ae_title: AeTitle
    host: Word
    tls: bool | None = None
    """By default, whether the node has a [tls] table."""


class Sender(Peer):
    """A caller that may store."""

    secondary_capture: bool = False
    settle_seconds: Seconds | None = None
    quiet_seconds: Seconds | None = None


class Provider(Peer):
    """A node that mammocad calls."""

    port: Port
    certificate_name: Word | None = None
    """The name in its certificate, if that is not `host`."""


class Archive(Provider):
    """The PACS that is asked for studies."""

    retrieve: Literal["move", "get"] = "move"
    modalities: Annotated[tuple[Word, ...], ONE_OR_MORE] = Field(default=("MG",), min_length=1)
    secondary_capture: bool = False
    most_answers: int = Field(default=50, ge=2)
    """A query with this many answers may have been cut short in silence, so it is narrowed."""
    timeout_seconds: float = Field(default=900, gt=0, le=86_400)
    """For one query, or to retrieve one series."""


class Destination(Section):
    """Something that is sent results, or forwarded objects, from a queue of its own."""

    name: Word
    results: tuple[ResultKind, ...] = ("cad-sr", "measurements", "captures")
    timeout_seconds: float = Field(default=90, gt=0, le=86_400)
    """For one object, with a second more for each megabyte. A capture takes 30 s at 1 Mbit/s."""
    longest_retry_seconds: float = Field(default=300, ge=1)
    deadline_hours: float | None = Field(default=None, gt=0)
    """After this, a result is too late to be of use. A forwarded object never is."""


class DimseDestination(Destination, Provider):
    """A C-STORE provider."""

    commitment: bool = False
    commitment_seconds: float = Field(default=600, ge=1)
    """How long a report may take before it is asked for again."""


class WebDestination(Destination):
    """A STOW-RS service."""

    url: Word
    username: Word | None = None
    secret_file: LocalPath | None = None
    """Holds the user's password or, without a user, a bearer token."""
    trusted: LocalPath | None = None

    @field_validator("url")
    @classmethod
    def _is_a_service_root(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.username:
            raise ValueError("give username and secret_file instead of a password in the URL")
        is_plain = url.isascii() and " " not in url and not (parts.query or parts.fragment)
        if not (parts.scheme in ("http", "https") and parts.hostname and is_plain):
            raise ValueError("give the service's root, such as https://pacs.example/dicom-web")
        if parts.port == 0:  # reading it also refuses a port that is no number
            raise ValueError("the port cannot be 0")
        return url.rstrip("/").removesuffix("/studies")

    @model_validator(mode="after")
    def _keeps_its_secret(self) -> Self:
        parts = urlsplit(self.url)
        if self.username and not self.secret_file:
            raise ValueError("a username needs a secret_file with its password")
        if self.secret_file and parts.scheme == "http" and not is_loopback(parts.hostname or ""):
            raise ValueError("a secret is sent to another machine only over https")
        return self


class FolderDestination(Destination):
    """A folder that exists."""

    folder: LocalPath
    group_readable: bool = False


def _kind_of(table: object) -> str:
    keys = table if isinstance(table, dict) else getattr(table, "__dict__", {})
    return "<web>" if "url" in keys else "<folder>" if "folder" in keys else "<dimse>"


AnyDestination = Annotated[
    Annotated[DimseDestination, Tag("<dimse>")]
    | Annotated[WebDestination, Tag("<web>")]
    | Annotated[FolderDestination, Tag("<folder>")],
    Discriminator(_kind_of),
]
