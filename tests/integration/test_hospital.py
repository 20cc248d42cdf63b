"""The three ways in which a hospital uses the node, against Orthanc."""

import json
import signal
from collections import Counter
from datetime import date, datetime, timedelta

from pydicom import dcmread, uid

from node.imaging.building import new_uid
from tests.support.images import changed, left_cc, saved, study, thumbnail
from tests.support.peers import HOST, destination, finish, storescu, table, wait_for

LATELY = (date.today() - timedelta(days=2)).strftime("%Y%m%d")
SENDER = table("[[senders]]", ae_title="MODALITY", host=HOST)


def test_a_pacs_routes_a_study_over_tls_and_commits_to_the_results(
    node, orthanc, certificates, tmp_path
):
    node.configure(
        table("[tls]", **dict(certificates.node)),
        table("[[senders]]", ae_title="PACS", host=HOST),
        destination(orthanc.port, results=["cad-sr", "captures"], commitment=True),
    ).start()
    orthanc.start(node.port, routes=True, tls=certificates.pacs)
    assert node.command("check").returncode == 0
    orthanc.upload(*study())
    wait_for(lambda: node.ask("SELECT count(*) FROM instances") == [4 + 6])
    node.wait_until_idle()

    assert Counter(each.Modality for each in orthanc.results()) == {"SR": 1, "OT": 5}
    assert node.ask("SELECT revision FROM runs") == [1]
    assert "6 set aside: one of mammocad's own results" in node.command("status", "1").stdout
    trail = map(json.loads, node.command("audit", "1", "--json").stdout.splitlines())
    assert Counter((each["action"], each["actor"].split()[0]) for each in trail) == {
        ("received", "PACS"): 10,
        ("analysed", "node,"): 1,
        ("sent", "node"): 6,
        ("committed", "pacs"): 6,
        ("viewed", "user"): 1,
    }


def test_a_modality_pushes_through_the_node_to_a_pacs_that_is_down_at_first(
    node, orthanc, tmp_path
):
    node.configure(
        SENDER,
        destination(orthanc.port, results=["cad-sr"], commitment=True, longest_retry_seconds=1),
        table("[[routes]]", name="through", forward="pacs"),
        retain_days=0,
    ).start()
    images = study()
    images[0].private_block(0x0009, "VENDOR", create=True).add_new(1, "LO", "private")
    other = changed(images[0], SOPClassUID=uid.UltrasoundImageStorage, SOPInstanceUID=new_uid())
    images[1].compress(uid.RLELossless, generate_instance_uid=False)
    paths = saved([*images, other], tmp_path / "study")
    node.send(paths, "-xr")
    wait_for(lambda: node.ask("SELECT id FROM runs"))
    assert "pacs, forwarded: 5 pending (cannot connect" in node.command("status").stdout
    assert node.command("check").returncode == 1
    node.stop(signal.SIGKILL)
    orthanc.start(node.port)
    node.start().wait_until_idle()

    arrived = {each.SOPInstanceUID: each for each in orthanc.objects()}
    for sent in map(dcmread, paths):
        kept = arrived.pop(sent.SOPInstanceUID)
        assert (kept, kept.file_meta.TransferSyntaxUID) == (sent, sent.file_meta.TransferSyntaxUID)
    assert [each.SOPClassUID for each in arrived.values()] == [uid.MammographyCADSRStorage]
    wait_for(lambda: not any(node.data_dir.glob("forward/*")))


def test_a_schedule_catches_up_and_fetches_what_has_no_result(node, orthanc, tmp_path):
    wanted, answered = left_cc(StudyDate=LATELY), thumbnail(StudyDate=LATELY)
    volume = thumbnail(
        StudyInstanceUID=wanted.StudyInstanceUID,
        StudyDate=LATELY,
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
    )
    own, foreign = (
        changed(x, SOPInstanceUID=new_uid(), SeriesInstanceUID=new_uid(), Modality="SR", **names)
        for x, names in [
            (answered, {"SeriesDescription": "RESEARCH mammocad CAD"}),
            (volume, {"SeriesDescription": "Another CAD"}),
        ]
    )
    orthanc.start(node.port).upload(wanted, volume, answered, own, foreign)
    day, time = datetime.now().strftime("%Y%m%d %H%M%S").split()
    orthanc.upload(thumbnail(StudyDate="20000101"), thumbnail(StudyDate=day, StudyTime=time))
    node.configure(
        SENDER,
        destination(orthanc.port, results=["cad-sr"]),
        table("[archive]", ae_title="PACS", host=HOST, port=orthanc.port),
        table("[[routes]]", name="through", forward="pacs"),
        table("[[schedules]]", name="yearly", cron="0 0 1 1 *", take="missing"),
    )
    node.change("INSERT INTO timetables VALUES (1, 'yearly', 0, false, 0, '')")
    node.start().wait_until_idle()

    assert node.ask("SELECT sop_uid FROM instances") == [wanted.SOPInstanceUID]
    assert [each.StudyInstanceUID for each in orthanc.results()] == [wanted.StudyInstanceUID]
    assert "0 left; last run: studies chosen: 1" in node.command("status").stdout
    unasked = storescu(node.port, saved([answered], tmp_path), "-d", calling="PACS")
    assert "not a listed sender, and not asked for" in finish(unasked)[1]

    later = left_cc(StudyDate="20010203", AccessionNumber="LATER", SeriesInstanceUID=new_uid())
    orthanc.upload(later)
    days = ("--from", "2001-01-01", "--to", "2001-12-31", "--dry-run")
    assert f"2001-02-03  {later.StudyInstanceUID}" in node.command("reprocess", *days).stdout
    assert len(node.ask("SELECT id FROM requests")) == 1
    assert node.command("reprocess", "--accession", "LATER").returncode == 0
    node.wait_until_idle(runs=2)
    assert len(orthanc.results()) == 2
