"""What the listener turns away, and how it says so."""

import socket
import struct

import pytest
from pydicom import uid
from pynetdicom import AE

from node.config.root import Config
from node.service import running_node
from tests.support import loopback
from tests.support.certificates import dcmtk_options
from tests.support.images import NO_TRIALS, left_cc, saved, thumbnail
from tests.support.peers import HOST, finish, free_port, storescu, wait_for


@pytest.fixture
def listen(stack, tmp_path):
    def start(**settings):
        own = {"data_dir": tmp_path / "data", "workers": 1, "analysis": NO_TRIALS}
        return stack.enter_context(running_node(Config(**own | {"listen": {"port": 0}} | settings)))

    return start


def sent(port, dataset, folder, *options, **titles):
    return finish(storescu(port, saved([dataset], folder), "-d", *options, **titles))[1]


def is_stored(output):
    return "0x0000: Success" in output


def test_tls_needs_a_trusted_certificate_and_a_silent_caller_holds_up_nobody(
    listen, certificates, tmp_path
):
    ports, senders = {"port": 0, "plain_port": free_port()}, {"MODALITY": None, "OLD": False}
    port = listen(
        listen=ports,
        tls=certificates.node,
        senders=[{"ae_title": title, "host": HOST, "tls": tls} for title, tls in senders.items()],
    ).port
    image, anonymous = thumbnail(), ["+tla", "+cf", certificates.node.trusted]
    with socket.create_connection((HOST, port)) as silent:
        assert is_stored(sent(port, image, tmp_path, *dcmtk_options(certificates.pacs)))
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):  # it is still being waited for
            silent.recv(1)
    for options in (dcmtk_options(certificates.stranger), anonymous, []):
        assert not is_stored(sent(port, image, tmp_path, *options))
    assert "Association Rejected" in sent(ports["plain_port"], image, tmp_path)
    assert is_stored(sent(ports["plain_port"], image, tmp_path, calling="OLD"))


def test_size_and_pixel_limits(listen, tmp_path, caplog):
    port = listen(limits={"object_megabytes": 3, "image_megapixels": 0.5}).port

    def of_size(megabytes):
        return thumbnail(PixelData=bytes(megabytes * 10**6))

    assert is_stored(sent(port, of_size(2), tmp_path))
    assert "the object is larger than 3 MB" in sent(port, of_size(4), tmp_path)
    assert "more than 0.5 million pixels" in sent(port, left_cc(), tmp_path)
    assert "larger than 3 MB" in sent(port, of_size(40), tmp_path, "-xd")
    assert "Store Response" not in sent(port, of_size(20), tmp_path)
    assert "it sends far more than the limits allow" in caplog.text
    with socket.create_connection((HOST, port), timeout=60) as boaster:
        boaster.sendall(struct.pack(">BBL", 1, 0, 1 << 31))
        assert boaster.recv(1) == b""
    wait_for(lambda: not any((tmp_path / "data" / "incoming").iterdir()))


def test_association_and_idle_limits(listen, tmp_path):
    port = listen(limits={"associations": 1, "idle_seconds": 4}).port
    for _ in range(100):  # probes of the port take nobody's place
        socket.create_connection((HOST, port)).close()
    caller = AE("IDLER")
    caller.add_requested_context(uid.CTImageStorage)
    paths = saved([thumbnail()], tmp_path)
    association = wait_for(
        lambda: (x := caller.associate(HOST, port, ae_title="MAMMOCAD")).is_established and x
    )
    assert "Local Limit Exceeded" in finish(storescu(port, paths))[1]
    wait_for(lambda: association.is_aborted)
    wait_for(lambda: finish(storescu(port, paths))[0] == 1)


def test_a_full_disk_is_out_of_resources_until_there_is_room(stack, listen, tmp_path):
    disk = stack.enter_context(loopback.small_disk(tmp_path / "data", megabytes=60))
    port = listen(limits={"reserve_megabytes": 10}).port
    assert is_stored(sent(port, thumbnail(), tmp_path))
    filler = loopback.fill(disk)
    output = sent(port, image := thumbnail(), tmp_path)
    assert ("Out of resources" in output, "the disk is nearly full" in output) == (True, True)
    filler.unlink()
    assert is_stored(sent(port, image, tmp_path))
    assert len(list(disk.glob("images/*/*.dcm"))) == 2
