"""The node as a service: systemd, logs, health, draining, and the administrator's commands."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import needs
from tests.support.images import left_cc, saved, thumbnail
from tests.support.peers import (
    destination,
    finish,
    free_port,
    http,
    is_listening,
    storescu,
    table,
    wait_for,
)

UNITS = Path(__file__).parents[2] / "systemd"


def analyse(*arguments):
    command = [needs.program("systemd-analyze", "systemd"), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_units_verify_and_a_misspelt_key_would_not(tmp_path):
    for unit in [*UNITS.glob("*.service"), *UNITS.glob("*.timer")]:  # the program must exist
        text = unit.read_text().replace("/opt/mammocad/bin/mammocad", sys.executable)
        (tmp_path / unit.name).write_text(text)
    units = sorted(tmp_path.iterdir())
    verdict = analyse("verify", "--recursive-errors=no", *units)
    assert (len(units), verdict.returncode, verdict.stderr) == (5, 0, "")
    units[-1].write_text(units[-1].read_text().replace("WatchdogSec", "WatchDogSec"))
    assert analyse("verify", "--recursive-errors=no", *units).returncode


@pytest.mark.parametrize("unit", sorted(UNITS.glob("*.service")), ids=lambda path: path.name)
def test_the_services_are_confined(unit):
    report = analyse("security", "--offline=true", unit).stdout
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", report)[1]) < 3


def test_what_systemd_prometheus_and_a_log_collector_see(node, tmp_path, stack):
    manager = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(f"\0mammocad-{node.port}")
    manager.settimeout(60)
    node.configure(
        destination(free_port()), table("[log]", format="json"), quiet_seconds=0, trials=0
    )
    (home := tmp_path / "home").mkdir()
    node.start(NOTIFY_SOCKET=f"@mammocad-{node.port}", HOME=home, ORT_DISABLE_TELEMETRY="0", CI="")
    assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert json.loads(http(node.http_port, "/health")[1]) == {"status": "ok", "problems": []}

    image = left_cc(PatientName="SECRET^NAME", PatientID="SECRET-ID", AccessionNumber="SECRET1")
    node.send(saved([image], tmp_path))
    wait_for(lambda: b"degraded" in http(node.http_port, "/health")[1])
    page = http(node.http_port, "/metrics")[1].decode()
    metrics = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert metrics["mammocad_objects_total", "0000"] == metrics["mammocad_studies", "closed"] == 1
    assert metrics["mammocad_destination_up", "pacs"] == 0
    assert metrics["mammocad_deliveries", "pacs", "pending"] == 5

    printed = node.command("status", "--json").stdout
    status = json.loads(printed)
    assert (status["is_running"], status["totals"]["studies"]) == (True, {"closed": 1})
    assert status["problems"][0].startswith("pacs: cannot connect")
    assert status["studies"][0]["headline"].startswith("1 mark")
    assert node.stop() == 0
    assert not any(home.iterdir()), "such as the telemetry of ONNX Runtime"
    lines = [json.loads(line) for line in node.log.splitlines()]
    assert any((line.get("study"), line.get("revision")) == (1, 1) for line in lines)
    assert "SECRET" not in page + printed + node.log + node.command("audit").stdout
    assert image.StudyInstanceUID not in page + node.log


def test_sigterm_finishes_the_transfer_in_hand_and_takes_no_other(node, stalling_line, tmp_path):
    (share := tmp_path / "share").mkdir()
    node.configure(
        table("[[destinations]]", name="share", folder=share),
        table("[[routes]]", name="through", forward="share"),
    ).start()
    line = stalling_line(node.port, 500_000)
    sender = storescu(line.port, saved([left_cc(), left_cc()], tmp_path / "study"))
    wait_for(line.has_stalled.is_set)
    node.process.send_signal(signal.SIGTERM)
    wait_for(lambda: not is_listening(node.port))
    line.resume()
    assert (finish(sender)[0], node.process.wait(timeout=100)) == (2, 0)
    assert len(list(share.glob("*/*.dcm"))) == 2


def test_a_running_node_is_backed_up_lost_and_restored(node, orthanc, tmp_path):
    node.configure(destination(orthanc.port, results=["cad-sr"]), quiet_seconds=0).start()
    kept, erased = left_cc(), thumbnail()
    node.send(saved([kept, erased], tmp_path / "study"))
    wait_for(lambda: len(node.ask("SELECT id FROM runs")) == 2)
    assert node.command("forget", erased.StudyInstanceUID).stdout == "Study 2 is erased.\n"
    assert node.command("backup", tmp_path / "backup").returncode == 0
    queued = node.ask("SELECT sop_uid FROM deliveries")
    node.stop(signal.SIGKILL)
    shutil.rmtree(node.data_dir)
    assert node.command("restore", tmp_path / "backup").returncode == 0
    orthanc.start()
    node.start().wait_until_idle()
    [result] = orthanc.results()
    assert ([result.SOPInstanceUID], result.StudyInstanceUID) == (queued, kept.StudyInstanceUID)
