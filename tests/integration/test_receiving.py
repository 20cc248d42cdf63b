"""What DCMTK can send to the node."""

import subprocess

import numpy as np
import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, _config

from tests.support import needs
from tests.support.images import changed, left_cc, saved, study, truncated, with_pixels
from tests.support.peers import HOST, finish, storescu, wait_for

SENDER = f'[[senders]]\nae_title = "MODALITY"\nhost = "{HOST}"\n'
# How DCMTK writes each transfer syntax, and how storescu proposes it.
LOSSLESS = {
    uid.ExplicitVRLittleEndian: (["dcmconv", "+te"], "-xe"),
    uid.ImplicitVRLittleEndian: (["dcmconv", "+ti"], "-xi"),
    uid.ExplicitVRBigEndian: (["dcmconv", "+tb"], "-xb"),
    uid.DeflatedExplicitVRLittleEndian: (["dcmconv", "+td"], "-xd"),
    uid.RLELossless: (["dcmcrle"], "-xr"),
    uid.JPEGLosslessSV1: (["dcmcjpeg", "+e1"], "-xs"),
    uid.JPEGLSLossless: (["dcmcjpls"], "-xt"),
}


def converted(dataset, folder, name, *options):
    [path] = saved([dataset], folder)
    subprocess.run(
        [needs.program(name, "dcmtk"), *options, path, path.with_suffix(".out")], check=True
    )
    return path.with_suffix(".out")


def test_every_lossless_syntax_gives_the_same_numbers(node, tmp_path):
    node.configure(quiet_seconds=0).start()
    for command, option in LOSSLESS.values():
        node.send([converted(left_cc(), tmp_path, *command)], option)
    node.wait_until_idle(runs=len(LOSSLESS))
    kept = [
        dcmread(node.data_dir / name) for name in node.ask("SELECT file FROM instances ORDER BY id")
    ]
    assert [each.file_meta.TransferSyntaxUID for each in kept] == list(LOSSLESS)
    first, *others = (list(document.result.images.values()) for document in node.documents())
    assert first[0].required_marks
    assert all(other == first for other in others)


def test_lossy_jpeg_is_analysed(node, tmp_path):
    node.configure(quiet_seconds=0).start()
    image = left_cc()
    eight_bit = with_pixels(
        image, np.uint8(image.pixel_array >> 4), bits=8, WindowCenter=128, WindowWidth=256
    )
    node.send([converted(eight_bit, tmp_path, "dcmcjpeg", "+eb")], "-xy")
    node.send([converted(left_cc(), tmp_path, "dcmcjpeg", "+ee")], "-xx")
    node.wait_until_idle(runs=2)
    assert all(image.required_marks for d in node.documents() for image in d.result.images.values())


def test_only_listed_senders_that_call_the_right_title_get_in(node, tmp_path):
    node.configure(SENDER).start()
    paths = saved([left_cc()], tmp_path)
    assert (
        "Calling AE Title Not Recognized" in finish(storescu(node.port, paths, calling="OTHER"))[1]
    )
    assert "Called AE Title Not Recognized" in finish(storescu(node.port, paths, called="OTHER"))[1]
    assert not node.ask("SELECT id FROM instances")
    echo = [
        needs.program("echoscu", "dcmtk"),
        "-aet",
        "MODALITY",
        "-aec",
        "MAMMOCAD",
        HOST,
        str(node.port),
    ]
    assert subprocess.run(echo).returncode == 0


def test_other_objects_never_jam_the_senders_queue(node, monkeypatch):
    node.configure().start()
    samples = needs.data("dicom-samples")
    node.send([samples / "hologic_tomo_j2k_small.dcm"], "-xv", "-R")
    private = left_cc(SOPClassUID="1.2.3.4.5", StudyInstanceUID=None)
    caller = AE("MODALITY")
    caller.add_requested_context(private.SOPClassUID, uid.ExplicitVRLittleEndian)
    caller.add_requested_context(uid.SecondaryCaptureImageStorage, uid.ExplicitVRLittleEndian)
    association = caller.associate(HOST, node.port, ae_title="MAMMOCAD")
    assert association.send_c_store(private).Status == 0
    # This file is cut short, so it is sent as it is: DCMTK will not read it.
    monkeypatch.setattr(_config, "STORE_SEND_CHUNKED_DATASET", True)
    assert association.send_c_store(samples / "hologic_tomo_projection_sc_header.dcm").Status == 0
    association.release()
    assert node.command("status").stdout.count("set aside") == 3
    assert len(list(node.data_dir.glob("images/*/*"))) == 1
    wait_for(lambda: not any((node.data_dir / "incoming").iterdir()))


def test_a_damaged_image_is_reported_and_the_node_goes_on(node, tmp_path):
    node.configure().start()
    damaged = study()
    damaged[2] = truncated(damaged[2])
    node.send(saved([*damaged, *study()], tmp_path))
    node.wait_until_idle(runs=2)
    assert [document.result.is_complete for document in node.documents()] == [False, True]
    assert "R MLO: the pixel data is truncated" in node.command("status", "1").stdout


def test_a_uid_never_becomes_a_path(node, tmp_path):
    node.configure().start()
    paths = saved([changed(left_cc(), StudyInstanceUID="../../escaped")], tmp_path)
    stored, output = finish(storescu(node.port, paths, "-d"))
    assert stored == 0
    assert "StudyInstanceUID is missing or is not a valid UID" in output


def test_concurrent_resends_leave_one_copy_of_each_image(node, tmp_path):
    node.configure().start()
    paths = saved(study(), tmp_path)
    senders = [storescu(node.port, paths, option) for option in ("-xe", "-xi", "-xe", "-xi")]
    assert [finish(sender)[0] for sender in senders] == [4] * 4
    node.wait_until_idle()
    assert [len(document.images) for document in node.documents()] == [4]
    wait_for(lambda: len(list(node.data_dir.glob("images/*/*.dcm"))) == 4)


def test_a_study_waits_for_an_image_that_is_still_arriving(node, stalling_line, tmp_path):
    node.configure().start()
    images = study()
    line = stalling_line(node.port, 500_000)
    slow = storescu(line.port, saved([changed(images[0], SOPInstanceUID="1.2.3")], tmp_path))
    wait_for(line.has_stalled.is_set)
    node.send(saved(images, tmp_path))
    wait_for(lambda: len(node.ask("SELECT id FROM instances WHERE analysis IS NOT NULL")) == 4)
    assert "1 open" in node.command("status").stdout
    line.resume()
    assert finish(slow)[0] == 1
    node.wait_until_idle()
    assert [len(document.images) for document in node.documents()] == [5]


@pytest.mark.parametrize(
    ("data_dir", "message"), [("data", "another mammocad node"), ("other", "cannot listen")]
)
def test_a_second_node_is_refused(node, data_dir, message):
    node.configure().start()
    node.config.write_text(node.config.read_text().replace('"data"', f'"{data_dir}"'))
    second = node.command("serve")
    assert (second.returncode, message in second.stderr) == (2, True)
