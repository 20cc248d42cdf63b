"""The conformance statement says what the code does."""

import re
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from pynetdicom import build_context
from pynetdicom.sop_class import StorageCommitmentPushModel, Verification

from node.config.peers import Archive
from node.config.root import Config
from node.imaging.building import item
from node.imaging.decoding import DECODABLE
from node.intake import incoming, listener
from node.intake.description import REJECTION_TITLES
from node.intake.eligibility import ANALYSED_CLASSES
from node.intake.negotiation import supported_contexts
from node.pacs import archive
from node.pacs.association import entity
from node.pacs.dimse_outlet import RESULT_CLASSES
from node.pacs.outlet import receipt_for
from tests.support.images import left_cc

STATEMENT = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()


def rows(heading):
    section = STATEMENT.split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def column(heading, number=0):
    return [row[number] for row in rows(heading)]


@pytest.mark.parametrize(
    ("heading", "uids"),
    [
        ("Classes that it analyses", ANALYSED_CLASSES),
        ("Transfer syntaxes that it decodes", DECODABLE),
        ("Classes that it creates", RESULT_CLASSES.values()),
        (
            "Other services",
            [Verification, StorageCommitmentPushModel, archive.FIND, *archive.RETRIEVE.values()],
        ),
    ],
)
def test_uids(heading, uids):
    assert {tuple(row[:2]) for row in rows(heading)} == {(x.name, x) for x in uids}


def test_what_is_negotiated():
    sop_class = uid.DigitalMammographyXRayImageStorageForPresentation
    [context] = supported_contexts([build_context(sop_class, list(uid.AllTransferSyntaxes))])
    assert set(context.transfer_syntax) == set(column("Transfer syntaxes that it decodes", 1))
    assert not supported_contexts([build_context(archive.FIND)])


def test_what_is_created(bench):
    bench.answer(left_cc())
    made = {(each.reference.sop_class_uid, each.kind) for each in bench.documents()[0].objects}
    assert made == {tuple(row[1:]) for row in rows("Classes that it creates")}


def test_identification_and_limits():
    own, listen, limits = entity("ANY"), Config().listen, Config().limits
    assert column("Identification and limits", 1) == [
        own.implementation_class_uid,
        own.implementation_version_name,
        listen.ae_title,
        *(f"{x:.0f}" for x in (listen.port, own.maximum_pdu_size, limits.associations)),
        *(
            f"{x:.0f}"
            for x in (limits.idle_seconds, limits.object_megabytes, limits.image_megapixels)
        ),
    ]


def test_statuses_and_rejections():
    sent = 0, incoming.NOT_AUTHORISED, incoming.OUT_OF_RESOURCES, incoming.CANNOT_UNDERSTAND
    assert column("Statuses that it sends") == [f"{each:04X}" for each in sent]
    answers = (
        listener.NO_REASON,
        listener.UNKNOWN_CALLER,
        listener.UNKNOWN_CALLED,
        listener.AT_LIMIT,
    )
    assert column("Rejected associations") == [str(each)[1:-1] for each in answers]
    patterns = {
        meaning: re.compile(
            listed.replace(", ", "|").replace("any other", "xxxx").replace("x", ".")
        )
        for listed, meaning, _ in rows("Statuses that it receives")
    }
    for status in range(0x10000):
        stated = next(x for x, pattern in patterns.items() if pattern.fullmatch(f"{status:04X}"))
        assert receipt_for(status).verdict.name.lower() == stated, f"{status:04X}"


def test_rejection_titles():
    known = {(x.value, x.meaning) for x in codes.CID7010.concepts.values()}
    assert set(map(tuple, rows("Rejection notes"))) <= known
    assert {("DCM", each) for each in column("Rejection notes")} == REJECTION_TITLES


def test_query_keys():
    asked = {}

    def find(query, _model):
        asked.setdefault(query.QueryRetrieveLevel, {"QueryRetrieveLevel"}).update(query.dir())
        row = item(StudyInstanceUID="1", SeriesInstanceUID="2", SOPClassUID=uid.CTImageStorage)
        is_capped = "StudyDate" in query and query.StudyDate
        return [(item(Status=0xFF00), row), (item(Status=0xFE00 if is_capped else 0), None)]

    call = SimpleNamespace(
        accepts=lambda _: True,
        deadline=SimpleNamespace(allow=lambda _: None),
        association=SimpleNamespace(is_established=True, send_c_find=find),
    )
    pacs = archive.Consultation(Config(), Archive(ae_title="PACS", host="pacs", port=104), call)
    [listing] = pacs.between(date(2020, 1, 1), date(2020, 1, 1))
    assert not pacs.fetch(listing.uid)
    assert asked == {
        level: {"QueryRetrieveLevel", *x.split(", ")} for level, x in rows("Query keys")
    }
