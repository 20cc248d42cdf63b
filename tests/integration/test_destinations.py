"""DICOMweb, folders, forwarding, TLS and Storage Commitment, each through its courier."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance

from node.checks import findings
from node.imaging.building import item
from node.pacs.commitment import Notary
from node.pacs.courier import Courier
from node.pacs.dimse_outlet import RESULT_CLASSES
from node.pacs.tls import server_context
from tests.support.bench import PACS
from tests.support.images import changed, thumbnail
from tests.support.peers import HOST

FORWARD = [{"name": "through", "forward": "pacs"}]
ONLY_SR = {"name": "pacs", "results": ["cad-sr"]}


def work(bench, seconds=0):
    """Let time pass, and have the first destination's courier do all that it can."""
    bench.now += seconds
    courier = Courier(bench.config, bench.config.destinations[0], bench.ledger, bench.clock)
    while courier.step():
        pass


def problem(bench):
    return dict(findings(bench.config))["destination pacs"]


def test_dicomweb_takes_results_and_forwarded_objects_with_the_right_password(
    bench, orthanc, tmp_path
):
    orthanc.start_with_dicomweb(AuthenticationEnabled=True, RegisteredUsers={"cad": "s3 cret"})
    (secret := tmp_path / "secret").write_text("wrong")
    login = {"url": orthanc.url + "/", "username": "cad", "secret_file": secret}
    bench.configure(destinations=[ONLY_SR | login], routes=FORWARD)
    bench.answer(image := thumbnail())
    work(bench)
    assert "HTTP status 401" in problem(bench)
    assert "1 pending (it answered with HTTP status 401)" in bench.status()
    secret.write_text("s3 cret\r\n")
    work(bench, 10)
    assert (problem(bench), bench.status().count("1 delivered")) == ("", 2)
    orthanc.process.terminate()
    orthanc.process.wait()
    assert image in list(orthanc.start().objects())
    assert len(orthanc.results()) == 1


def web_service(stack, status, answer, context=None):
    content = (answer if isinstance(answer, str) else item(**answer).to_json()).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(content)

    server = stack.enter_context(HTTPServer((HOST, 0), Handler))
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    stack.callback(server.shutdown)
    return ONLY_SR | {"url": f"http{'s' * bool(context)}://{HOST}:{server.server_port}"}


def test_dicomweb_over_https_checks_both_certificates(bench, stack, certificates):
    """Debian 12's Orthanc crashes on any HTTPS request, so Python's server stands in."""
    stored = {"ReferencedSOPSequence": [item()]}
    web = web_service(stack, 200, stored, server_context(certificates.pacs))
    bench.configure(destinations=[web])
    assert "its certificate is not accepted" in problem(bench)
    bench.configure(destinations=[web | {"trusted": certificates.pacs.trusted}])
    bench.answer(thumbnail())
    work(bench)
    assert bench.delivery_states() == [{"pending"}]
    bench.configure(tls=dict(certificates.node))
    work(bench, 10)
    assert bench.delivery_states() == [{"delivered"}]


@pytest.mark.parametrize(
    ("status", "answer", "outcome"),
    [
        (200, "<html>Please log in</html>", "pending (its answer is not that of a STOW-RS"),
        (302, "", "pending (it answered with HTTP status 302"),
        (415, "", "refused"),
        (409, {"FailedSOPSequence": [item(FailureReason=0xA700)]}, "pending (it is out of res"),
        (409, {"FailedSOPSequence": [item(FailureReason=0x0122)]}, "refused"),
        (202, {"ReferencedSOPSequence": [item(WarningReason=0xB000)]}, "delivered (stored with"),
    ],
)
def test_answers_that_orthanc_cannot_be_made_to_give(bench, stack, status, answer, outcome):
    bench.configure(destinations=[web_service(stack, status, answer)])
    bench.answer(thumbnail())
    work(bench)
    assert f"pacs: 1 {outcome}" in bench.status()


@pytest.mark.parametrize(("is_shared", "mode"), [(False, 0o600), (True, 0o640)])
def test_a_folder_must_exist_and_keeps_both_objects_of_one_uid(bench, tmp_path, is_shared, mode):
    share = tmp_path / "share"
    bench.configure(
        destinations=[ONLY_SR | {"folder": share, "group_readable": is_shared}], routes=FORWARD
    )
    image = thumbnail()
    bench.answer(image, other := changed(image, StationName="OTHER"))
    work(bench)
    assert "is no folder" in problem(bench)
    share.mkdir()
    work(bench, 10)
    stored = [dcmread(each) for each in (share / image.StudyInstanceUID).iterdir()]
    assert (len(stored), image in stored, other in stored) == (3, True, True)
    assert {each.stat().st_mode & 0o777 for each in share.glob("*/*")} == {mode}


def test_a_deadline_ends_a_result_and_never_a_forwarded_object(bench, tmp_path):
    late = {"folder": tmp_path / "share", "deadline_hours": 1}
    bench.configure(destinations=[ONLY_SR | late], routes=FORWARD)
    bench.answer(thumbnail())
    work(bench, 3700)
    assert bench.ask("SELECT state FROM deliveries ORDER BY id") == ["pending", "expired"]
    bench.reprocess()
    (tmp_path / "share").mkdir()
    work(bench, 10)
    assert bench.ask("SELECT DISTINCT state FROM deliveries") == ["delivered"]


def test_a_stalled_destination_delays_no_other(bench, stack, tmp_path):
    with socket.create_server((HOST, 0)) as silent:
        stalled = dict(PACS, name="stalled", port=silent.getsockname()[1])
        bench.configure(destinations=[stalled, {"name": "share", "folder": tmp_path}])
        bench.answer(thumbnail())
        first, second = (Courier(bench.config, x, bench.ledger) for x in bench.config.destinations)
        first.start()
        stack.callback(first.stop)
        with silent.accept()[0]:
            while second.step():
                pass
            states = bench.ask("SELECT DISTINCT destination || ' ' || state FROM deliveries")
            assert set(states) == {"stalled pending", "share delivered"}
            assert not bench.ask("SELECT id FROM outages")


def test_a_forwarded_object_is_not_converted_and_a_usable_copy_replaces_it(bench, orthanc):
    orthanc.start(AcceptedTransferSyntaxes=[uid.ExplicitVRLittleEndian])
    bench.configure(destinations=[dict(PACS, port=orthanc.port)], routes=FORWARD)
    packed = changed(image := thumbnail())
    packed.compress(uid.RLELossless, generate_instance_uid=False)
    bench.receive(packed)
    work(bench)
    assert "1 refused (it does not take this kind of object in RLE Lossless)" in bench.status()
    bench.receive(image)
    work(bench)
    assert bench.ask("SELECT state FROM deliveries ORDER BY id") == ["cancelled", "delivered"]


def test_the_pacs_certificate_is_checked_and_so_is_the_nodes(bench, orthanc, certificates):
    pacs = dict(PACS, port=orthanc.start(tls=certificates.misnamed).port)
    bench.configure(tls=dict(certificates.node), destinations=[pacs])
    assert "IP address mismatch" in problem(bench)
    bench.configure(destinations=[pacs | {"certificate_name": "archive.test"}])
    assert problem(bench) == ""
    bench.configure(tls=dict(certificates.stranger))
    assert "certificate" in problem(bench) or "unknown ca" in problem(bench)
    bench.configure(tls=dict(certificates.node, trusted=certificates.stranger.certificate))
    assert "its certificate is not accepted" in problem(bench)
    bench.configure(destinations=[pacs | {"tls": False}])
    assert "it may expect TLS" in problem(bench)


def test_commitment_on_the_same_association_and_what_follows_a_failure(bench, stack):
    """Orthanc always reports on a new association, so pynetdicom plays this archive."""
    stored, requests = [], []

    def report(association, request):
        listed = request.ReferencedSOPSequence
        listed[0].FailureReason = 0x0112
        kind, name = (2, "FailedSOPSequence") if len(stored) == 1 else (1, "ReferencedSOPSequence")
        content = item(TransactionUID=request.TransactionUID, **{name: listed})
        ids = StorageCommitmentPushModel, StorageCommitmentPushModelInstance
        association.send_n_event_report(content, kind, *ids)

    def on_action(event):
        requests.append(event.action_information)
        # The first request gets no report, and the second the late one of the first.
        if len(requests) == 1:
            return 0x0110, None
        asked = requests[0] if len(requests) == 2 else requests[-1]
        threading.Timer(0.2, report, [event.assoc, asked]).start()
        return 0, None

    entity = AE("PACS")
    for each in (StorageCommitmentPushModel, *RESULT_CLASSES.values()):
        entity.add_supported_context(each)
    handlers = [(evt.EVT_C_STORE, lambda _: stored.append(1) or 0), (evt.EVT_N_ACTION, on_action)]
    port = entity.start_server((HOST, 0), block=False, evt_handlers=handlers).server_address[1]
    stack.callback(entity.shutdown)
    bench.configure(destinations=[dict(PACS, port=port, commitment=True) | ONLY_SR])
    notary = Notary(bench.config, bench.config.destinations[0], bench.ledger, bench.clock)
    bench.answer(thumbnail())
    for expected in (
        "uncommitted (it answered with status 0110)",
        "pending (it did not commit, for reason 0112)",
        "delivered",
    ):
        work(bench, 60)
        notary.step()
        assert bench.status().endswith(f"pacs: 1 {expected}")
    assert (len(stored), len({each.TransactionUID for each in requests})) == (2, 3)
