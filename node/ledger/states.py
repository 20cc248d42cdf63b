"""The values of the ledger's status columns."""

from enum import IntEnum, StrEnum


class StudyState(StrEnum):
    """Where a study is."""

    OPEN = "open"
    """It has images that are not answered yet."""
    CLOSED = "closed"
    INCOMPLETE = "incomplete"
    """It is answered, and the answer names something that could not be analysed."""
    FAILED = "failed"
    """Its images have no answer, or not every kind of result."""
    HELD = "held"
    SKIPPED = "skipped"
    FORGOTTEN = "forgotten"
    """Only its UID is left, so that no schedule fetches it again."""


class Priority(IntEnum):
    """The order in which studies are analysed and delivered."""

    HIGH = 0
    NORMAL = 1
    LOW = 2
    BACKGROUND = 3
    """Old studies and scheduled ones."""


class Standing(StrEnum):
    """An object's place among those received under its UID."""

    CURRENT = "current"
    UNCOMPARED = "uncompared"
    REPLACED = "replaced"
    CONFLICT = "conflict"


class Withholding(StrEnum):
    """Why a result is kept but not sent."""

    SILENT = "silent"
    OLD = "old"
    UNADDRESSED = "unaddressed"
    UNWANTED = "unwanted"
    UNCONFIRMED = "unconfirmed"
    UPLOADED = "uploaded"
    SUPERFLUOUS = "superfluous"
    """An earlier result was sent, and stands."""


class DeliveryState(StrEnum):
    """What became of one object for one destination."""

    PENDING = "pending"
    UNCOMMITTED = "uncommitted"
    DELIVERED = "delivered"
    REFUSED = "refused"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


GIVEN_UP = (DeliveryState.REFUSED, DeliveryState.EXPIRED)
OUTSTANDING = (DeliveryState.PENDING, DeliveryState.UNCOMMITTED, *GIVEN_UP)


class Sending(StrEnum):
    """Which results of reprocessing are delivered."""

    NEVER = "never"
    FIRST = "first"
    """A first one, or one that replaces a failed or incomplete one."""
    CHANGED = "changed"
    """Also one with other required marks or categories."""
    ALWAYS = "always"


class RequestState(StrEnum):
    """Where a request to reprocess a study is."""

    WAITING = "waiting"
    FETCHING = "fetching"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (RequestState.WAITING, RequestState.FETCHING, RequestState.RUNNING)


class Role(StrEnum):
    """What a user of the console may do."""

    VIEWER = "viewer"
    ADMINISTRATOR = "administrator"


class Say(StrEnum):
    """What a reader says of a place in an image."""

    AGREE = "agree"
    DISAGREE = "disagree"
    MISSED = "missed"


class Action(StrEnum):
    """What the audit trail records."""

    RECEIVED = "received"
    ANALYSED = "analysed"
    SENT = "sent"
    COMMITTED = "committed"
    VIEWED = "viewed"
    REQUESTED = "requested"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"
    JUDGED = "judged"
    EXPORTED = "exported"
    LOGGED_IN = "logged-in"
    REFUSED = "refused"
    ACCOUNT = "account"
    BACKED_UP = "backed-up"
    RESTORED = "restored"
