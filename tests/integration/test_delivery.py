"""Destinations that refuse, fail and stall. pynetdicom plays them: real ones cannot be told to."""

from collections import Counter

from pydicom import uid
from pynetdicom import AE, evt

from node.loop import retry_seconds
from node.pacs.courier import DOUBTFUL_ATTEMPTS, Courier
from tests.support.bench import PACS
from tests.support.images import changed, left_cc, study, thumbnail
from tests.support.peers import HOST, wait_for

CAD_SR, CAPTURE = uid.MammographyCADSRStorage, uid.SecondaryCaptureImageStorage
DEFAULT_CLASSES = (CAD_SR, uid.ComprehensiveSRStorage, CAPTURE)


def receiver(
    stack, respond=lambda event: 0, classes=DEFAULT_CLASSES, on_request=lambda event: None
):
    """Takes only Implicit VR Little Endian, as old archives do."""
    stored = []

    def store(event):
        if (status := respond(event)) in (0, 0xB000):
            stored.append((event.request.AffectedSOPClassUID, event.assoc))
        return status

    entity = AE("PACS")
    for sop_class in classes:
        entity.add_supported_context(sop_class, uid.ImplicitVRLittleEndian)
    server = entity.start_server(
        (HOST, 0),
        block=False,
        evt_handlers=[(evt.EVT_C_STORE, store), (evt.EVT_REQUESTED, on_request)],
    )
    stack.callback(entity.shutdown)
    return server.server_address[1], stored


def deliver(stack, bench, port, image=None, **settings):
    bench.answer(image or left_cc())
    runner = Courier(bench.config, PACS.model_copy(update={"port": port} | settings), bench.ledger)
    runner.start()
    stack.callback(runner.stop)


def test_a_result_set_takes_one_association_and_a_warning_is_a_success(bench, stack):
    port, stored = receiver(stack, lambda event: 0xB000)
    deliver(stack, bench, port)
    wait_for(lambda: bench.delivery_states() == [{"delivered"}])
    assert [sop_class for sop_class, _ in stored] == [*DEFAULT_CLASSES, CAPTURE]
    assert len({association for _, association in stored}) == 1


def test_a_destination_that_refuses_one_kind_gets_the_others(bench, stack):
    port, stored = receiver(stack, classes=DEFAULT_CLASSES[1:])
    deliver(stack, bench, port)
    wait_for(lambda: bench.delivery_states() == [{"delivered", "refused"}])
    assert len(stored) == 3
    assert "1 refused (it does not take this kind of object)" in bench.status()


def test_a_destination_that_refuses_every_kind_is_not_called_for_ever(bench, stack):
    deliver(stack, bench, receiver(stack, classes=[uid.CTImageStorage])[0])
    wait_for(lambda: bench.delivery_states() == [{"refused"}])
    assert "4 refused" in bench.status()


def test_a_destination_that_aborts_on_one_kind_gets_the_others(bench, stack):
    def respond(event):
        return event.assoc.abort() if event.request.AffectedSOPClassUID == CAD_SR else 0

    deliver(stack, bench, receiver(stack, respond)[0])
    wait_for(lambda: "3 delivered" in bench.status())
    assert "1 pending" in bench.status()


def test_out_of_resources_is_tried_again(bench, stack):
    attempts = Counter()

    def respond(event):
        attempts[event.request.AffectedSOPInstanceUID] += 1
        return 0xA700 if attempts[event.request.AffectedSOPInstanceUID] == 1 else 0

    deliver(stack, bench, receiver(stack, respond)[0])
    wait_for(lambda: bench.delivery_states() == [{"delivered"}])
    assert list(attempts.values()) == [2] * 4


def test_a_stalled_transfer_is_cut_and_repeated(bench, stack, stalling_line):
    line = stalling_line(receiver(stack)[0], 500_000)
    deliver(stack, bench, line.port, timeout_seconds=1)
    wait_for(lambda: "it gave no answer" in bench.status(), patience_seconds=50)
    line.resume()
    wait_for(lambda: bench.delivery_states() == [{"delivered"}])
    assert line.has_stalled.is_set()


def test_retries_slow_down_and_never_end():
    assert [retry_seconds(failures) for failures in (1, 2, 3, 10, 10**6)] == [1, 2, 4, 300, 300]


def test_a_held_study_sends_nothing_and_holds_up_no_other(bench, stack):
    first, second, *_ = study()
    bench.answer(first)
    bench.answer(changed(second, PatientID="OTHER"))
    port, stored = receiver(stack)
    deliver(stack, bench, port)
    wait_for(lambda: bench.delivery_states() == [{"pending"}, {"delivered"}])
    assert len(stored) == 4


def test_a_run_whose_association_is_rejected_holds_up_no_other(bench, stack):
    def reject_without_captures(event):
        if CAPTURE not in {
            each.abstract_syntax for each in event.assoc.requestor.requested_contexts
        }:
            event.assoc.acse.send_reject(1, 1, 1)
            event.assoc.kill()

    bench.answer(left_cc(ImagerPixelSpacing=None))
    deliver(stack, bench, receiver(stack, on_request=reject_without_captures)[0])
    wait_for(lambda: bench.delivery_states() == [{"pending"}, {"delivered"}])
    assert "2 pending (it rejected the association" in bench.status()


def test_a_wrongly_declared_patient_id_arrives_byte_for_byte(bench, stack):
    image, received = left_cc(SpecificCharacterSet="ISO_IR 192", PatientID=b"M\xdc12"), []
    port, _ = receiver(
        stack, lambda event: received.append(event.dataset.get_item("PatientID").value) or 0
    )
    deliver(stack, bench, port, image)
    wait_for(lambda: bench.delivery_states() == [{"delivered"}])
    assert received == [b"M\xdc12"] * 4


def test_cannot_understand_ends_a_result_at_last_but_never_a_forwarded_object(bench, stack):
    image = thumbnail()
    port, _ = receiver(stack, lambda event: 0xC000, [CAD_SR, image.SOPClassUID])
    image.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    bench.configure(
        destinations=[dict(PACS, port=port, results=["cad-sr"])],
        routes=[{"name": "through", "forward": "pacs"}],
    )
    bench.answer(image)
    runner = Courier(bench.config, bench.config.destinations[0], bench.ledger, bench.clock)
    states = []
    for _ in range(DOUBTFUL_ATTEMPTS):
        bench.now += 300
        while runner.step():
            pass
        states.append(bench.ask("SELECT state FROM deliveries ORDER BY id"))
    assert states[-2:] == [["pending", "pending"], ["pending", "refused"]]
