"""Sending by STOW-RS (PS3.18 10.5).

`http.client` follows no redirect and no proxy variable, so nothing goes to another host, and it
lets a deadline cut its socket.
"""

import base64
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import chain
from urllib.parse import urlsplit

from pydicom import Dataset

from node.config.loading import read_text
from node.config.peers import WebDestination
from node.config.root import Config
from node.errors import InputError
from node.imaging.attributes import items, whole_number
from node.pacs import tls
from node.pacs.association import CONNECT_SECONDS, HANDSHAKE_SECONDS, Deadline, UnreachableError
from node.pacs.outlet import Parcel, Receipt, Send, Verdict, receipt_for

_BLOCK_BYTES = 1 << 20
_BY_STATUS = {
    **dict.fromkeys((400, 409), Verdict.DOUBTFUL),
    **dict.fromkeys((413, 415), Verdict.REFUSED),
    500: Verdict.RETRY,
}
"""Any other, such as 401, 404 or 503, is about the service and not the object."""
# A service that only stores need not search.
_SIGNS_OF_LIFE = (200, 204, 405, 501)


@dataclass(frozen=True)
class WebOutlet:
    """One request for each object."""

    config: Config
    destination: WebDestination

    def probe(self) -> None:
        """Search for a study that does not exist."""
        with self._connection() as connection:
            try:
                query = "?StudyInstanceUID=2.25.0"
                status, _ = self._exchange(connection, "GET", query, HANDSHAKE_SECONDS, {})
            except (OSError, HTTPException) as error:
                raise UnreachableError(tls.explain(error)) from error
        if status not in _SIGNS_OF_LIFE:
            raise UnreachableError(_answered(status))

    @contextmanager
    def opened(self, parcels: Sequence[Parcel]) -> Iterator[Send]:
        """Connect."""
        with self._connection() as connection:
            yield partial(self._store, connection)

    @contextmanager
    def _connection(self) -> Iterator[HTTPConnection]:
        url = urlsplit(self.destination.url)
        try:
            if url.scheme == "https":
                context = tls.client_context(self.config.tls, self.destination.trusted)
                connection: HTTPConnection = HTTPSConnection(url.netloc, context=context)
            else:
                connection = HTTPConnection(url.netloc)
            connection.timeout = CONNECT_SECONDS
            connection.connect()
        except (OSError, InputError, UnicodeError) as error:
            raise UnreachableError(
                f"cannot connect to {url.netloc}: {tls.explain(error)}"
            ) from error
        with closing(connection):
            yield connection

    def _store(self, connection: HTTPConnection, parcel: Parcel) -> Receipt:
        boundary = secrets.token_hex(16)
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
        tail = f"\r\n--{boundary}--\r\n".encode()
        headers = {
            "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
            "Content-Length": str(len(head) + parcel.path.stat().st_size + len(tail)),
        }
        seconds = parcel.seconds_allowed(self.destination)
        with parcel.path.open("rb") as file:
            body = chain([head], iter(partial(file.read, _BLOCK_BYTES), b""), [tail])
            try:
                return _receipt(*self._exchange(connection, "POST", "", seconds, headers, body))
            except UnreachableError:
                raise
            except (OSError, HTTPException) as error:
                connection.close()
                return Receipt(Verdict.RETRY, f"it gave no answer: {tls.explain(error)}")

    def _exchange(
        self,
        connection: HTTPConnection,
        method: str,
        query: str,
        seconds: float,
        headers: Mapping[str, str],
        body: Iterable[bytes] | None = None,
    ) -> tuple[int, bytes]:
        path = f"{urlsplit(self.destination.url).path}/studies{query}"
        headers = {"Accept": "application/dicom+json", **self._authorisation(), **headers}
        if connection.sock is None:  # the last answer closed it
            connection.connect()
        with closing(Deadline()) as deadline:
            connection.sock.settimeout(None)
            deadline.connections.append(connection.sock)
            deadline.allow(seconds)
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read(_BLOCK_BYTES)

    def _authorisation(self) -> dict[str, str]:
        """The file is read each time, so that another program can renew a token."""
        name, file = self.destination.username, self.destination.secret_file
        try:
            secret = read_text(file).strip("\r\n") if file else ""
        except InputError as error:
            raise UnreachableError(str(error)) from error
        if name:
            return {
                "Authorization": f"Basic {base64.b64encode(f'{name}:{secret}'.encode()).decode()}"
            }
        if not (secret.isascii() and secret.isprintable()):
            raise UnreachableError(f"{file} does not hold a token on one line")
        return {"Authorization": f"Bearer {secret.strip()}"} if file else {}


def _receipt(status: int, body: bytes) -> Receipt:
    """Only an answer that lists the object counts: a login page is a 200 too."""
    try:
        answer = Dataset.from_json(body)
    except Exception:  # whatever it is, it is no DICOM JSON
        answer = Dataset()
    for failed in items(answer, "FailedSOPSequence"):
        return receipt_for(whole_number(failed, "FailureReason") or 0x0110)
    if status in (HTTPStatus.OK, HTTPStatus.ACCEPTED):
        for stored in items(answer, "ReferencedSOPSequence"):
            warning = whole_number(stored, "WarningReason")
            return Receipt(Verdict.STORED, f"stored with warning {warning:04X}" if warning else "")
        return Receipt(Verdict.BUSY, "its answer is not that of a STOW-RS service")
    return Receipt(_BY_STATUS.get(status, Verdict.BUSY), _answered(status))


def _answered(status: int) -> str:
    return f"it answered with HTTP status {status}"
