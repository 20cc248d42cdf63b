"""Sending by C-STORE."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from pydicom import dcmread, uid
from pydicom.filereader import read_file_meta_info
from pynetdicom import build_context
from pynetdicom.sop_class import StorageCommitmentPushModel  # type: ignore[attr-defined]

from node.config.peers import DimseDestination
from node.config.root import Config
from node.config.values import ResultKind
from node.imaging.header import with_verbatim_identity
from node.pacs.association import Call, calling, echo, uncompressed
from node.pacs.outlet import Parcel, Receipt, Send, Verdict, receipt_for

RESULT_CLASSES: dict[ResultKind, uid.UID] = {
    "cad-sr": uid.MammographyCADSRStorage,
    "measurements": uid.ComprehensiveSRStorage,
    "captures": uid.SecondaryCaptureImageStorage,
    "presentation-state": uid.GrayscaleSoftcopyPresentationStateStorage,
}


@dataclass(frozen=True)
class DimseOutlet:
    """One association for each batch."""

    config: Config
    destination: DimseDestination

    def probe(self) -> None:
        """Echo it, and see that it takes all that it is to get."""
        classes = [RESULT_CLASSES[kind] for kind in self.destination.results]
        classes += [StorageCommitmentPushModel] * self.destination.commitment
        echo(self.config, self.destination, classes)

    @contextmanager
    def opened(self, parcels: Sequence[Parcel]) -> Iterator[Send]:
        """Offer results uncompressed, and each forwarded object in its own syntax alone."""
        offers = {each: _offer(each) for each in parcels}
        contexts = [
            build_context(sop_class, syntax) if syntax else uncompressed(sop_class)
            for sop_class, syntax in dict.fromkeys(offers.values())
        ]
        with calling(self.config, self.destination, contexts) as call:
            yield partial(self._store, call)

    def _store(self, call: Call, parcel: Parcel) -> Receipt:
        sop_class, syntax = _offer(parcel)
        if not call.accepts(sop_class, syntax):
            how = f" in {syntax.name}" if syntax else ""
            return Receipt(Verdict.REFUSED, f"it does not take this kind of object{how}")
        if not call.association.is_established:
            return Receipt(Verdict.RETRY, "it broke off the association")
        call.deadline.allow(parcel.seconds_allowed(self.destination))
        content = parcel.path if syntax else with_verbatim_identity(dcmread(parcel.path))
        if (status := call.association.send_c_store(content).get("Status")) is None:
            call.association.abort()
            return Receipt(Verdict.RETRY, "it gave no answer")
        return receipt_for(status)


def _offer(parcel: Parcel) -> tuple[uid.UID, uid.UID | None]:
    if not parcel.digest:
        return uid.UID(parcel.sop_class_uid), None
    meta = read_file_meta_info(parcel.path)
    return meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID
