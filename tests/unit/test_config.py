from pathlib import Path

import pytest

from node.config.loading import load_config
from node.config.peers import Sender
from node.config.root import Config
from node.errors import InputError
from node.intake.negotiation import find_caller

EXAMPLE = Path(__file__).parents[2] / "config" / "mammocad.toml"
PACS = '[[destinations]]\nname = "a"\nae_title = "A"\nhost = "localhost"\nport = 104\n'
WEB = '[[destinations]]\nname = "w"\nurl = '
ROUTE = '[[routes]]\nname = "r"\n'
SCHEDULE = '[[schedules]]\nname = "s"\ntake = "failed"\n'


def loaded(tmp_path, content):
    (tmp_path / "node.toml").write_bytes(content.encode())
    return load_config(tmp_path / "node.toml")


def test_the_example_shows_the_real_defaults():
    example, defaults = load_config(EXAMPLE), Config()
    own = {"data_dir", "senders", "destinations"}
    assert example.model_dump(exclude=own) == defaults.model_dump(exclude=own)


def test_the_hospital_example_starts_as_a_silent_trial():
    assert not load_config(EXAMPLE.with_name("hospital.toml")).deliver


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert loaded(tmp_path, "\ufeff" + PACS.replace("\n", "\r\n")) == loaded(tmp_path, PACS)


def test_paths_are_relative_to_the_file(tmp_path):
    config = loaded(tmp_path, 'data_dir = "data"\n[[destinations]]\nname = "f"\nfolder = "out"')
    assert (config.data_dir, config.destinations[0].folder) == (tmp_path / "data", tmp_path / "out")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[studies]\nsettle_second = 5", "studies.settle_second: no such setting"),
        ("[listen]\nport = 70000", "listen.port"),
        ("[listen]\nport = true", "listen.port"),
        ('[listen]\nae_title = "MUCH_TOO_LONG_FOR_DICOM"', "1 to 16"),
        ("[analysis]\ncoverage = 90", "analysis.coverage"),
        ("[analysis]\ntrials = 1", "analysis.trials"),
        ("[analysis.uncertainty]\nmode = 'slow'", "analysis.uncertainty.mode"),
        ("[analysis.uncertainty]\nprofiles_dir = 'absent'", "holds no profile"),
        ("[analysis.uncertainty]\nprofiles_dir = 3", "in quotes"),
        ("[studies]\nquiet_seconds = nan", "quiet_seconds"),
        (PACS + 'results = ["sr"]', r"destinations\[1\].results"),
        (PACS + PACS, "two destinations are named 'a'"),
        ("[analysis.asymmetry.tuning]\nkernels = [1, 2, 2, 3]", "fewer than kernels"),
        ('[[analysis.asymmetry.profiles]]\nname = "all"', r"profiles\[1\]: give a life_phase"),
        ("[listen\n", "line 1"),
        pytest.param("workers = " + "9" * 5000, "digits", id="a number without end"),
        ('[dask]\nscheduler = "hub:8786"', "tls://HOST:PORT"),
        ('[dask]\nscheduler = "tcp://192.0.2.1:8786"', "off loopback it must be tls"),
        ('[dask]\nscheduler = "tls://hub:8786"', "needs certificate, private_key and trusted"),
        ("[studies]\nretain_day = 5", "did you mean retain_days"),
        ('[console]\nhost = "0.0.0.0"', "off loopback it needs certificate"),
        ("[[destination]]", "did you mean destinations"),
        ("[listen]\ndeliver = false", "belongs before any table"),
        ("[limits]\nretain_days = 3", r"belongs in \[studies\]"),
        ("[log]\nzzz = 3", "there are format, level"),
        (PACS + "comitment = true", r"destinations\[1\].comitment: .*did you mean commitment"),
        (PACS + 'results = ["cad_sr"]', "did you mean cad-sr"),
        (PACS + "tls = true", r"needs a \[tls\] table"),
        (PACS + 'url = "http://localhost/"', "ae_title: no such setting for this kind"),
        (WEB + '"pacs/dicom-web"', "service's root"),
        (WEB + '"https://me:pw@pacs/"', "instead of a password"),
        (WEB + '"http://pacs/"\nsecret_file = "token"', "only over https"),
        ('time_zone = "Europe/Roma"', "did you mean Europe/Rome"),
        (PACS + ROUTE + 'forward = "A"', "no destination is named 'A'; did you mean a"),
        (ROUTE + 'header = { StationNam = "X" }', "did you mean StationName"),
        (ROUTE + 'header = { Rows = "1" }', "Rows holds no text"),
        (ROUTE + 'skip = true\npriority = "low"', "can only forward"),
        (ROUTE + ROUTE.replace('"r"', '"s"'), "'s' is never reached"),
        (SCHEDULE + 'cron = "0 1 * *"', "give minute, hour"),
        (SCHEDULE + 'cron = "0 25 * * *"', r"schedules\[1\].cron"),
        (SCHEDULE + 'cron = "0 1 31 2 *"', "no such day"),
        (SCHEDULE + 'cron = "0 1 * * monday"', "no weekday"),
        (SCHEDULE + 'cron = "0 1 * * *"\nhours = "22-6"', "22:00-06:00"),
        (SCHEDULE + 'cron = "0 1 * * *"', r"needs an \[archive\] to confirm"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, content)


def find_sender(senders, calling, address):
    return find_caller(Config(senders=senders), calling, address, "MAMMOCAD")


def test_with_no_senders_listed_only_loopback_callers_are_let_in():
    assert find_sender([], "ANY", "127.0.0.5")
    assert find_sender([], "ANY", "::ffff:127.0.0.1")
    assert not find_sender([], "ANY", "192.0.2.1")


def test_a_listed_sender_needs_both_its_title_and_its_address():
    senders = [Sender(ae_title="MG1", host="127.0.0.2")]
    assert find_sender(senders, "MG1", "127.0.0.2")
    assert not find_sender(senders, "MG2", "127.0.0.2")
    assert not find_sender(senders, "MG1", "127.0.0.1")
