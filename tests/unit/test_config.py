from pathlib import Path

import pytest

from node.config import Config, Sender, load_config
from node.errors import InputError
from node.intake.negotiation import find_sender

EXAMPLE = Path(__file__).parents[2] / "config" / "mammocad.toml"
PACS = '[[destinations]]\nname = "a"\nae_title = "A"\nhost = "localhost"\nport = 104\n'


def loaded(tmp_path, content):
    (tmp_path / "node.toml").write_bytes(content.encode())
    return load_config(tmp_path / "node.toml")


def test_the_example_shows_the_real_defaults():
    example, defaults = load_config(EXAMPLE), Config()
    assert (example.listen, example.studies, example.analysis) == (
        defaults.listen,
        defaults.studies,
        defaults.analysis,
    )


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert loaded(tmp_path, "\ufeff" + PACS.replace("\n", "\r\n")) == loaded(tmp_path, PACS)


def test_the_data_folder_is_relative_to_the_file(tmp_path):
    assert loaded(tmp_path, 'data_dir = "data"').data_dir == tmp_path / "data"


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
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, content)


def test_with_no_senders_listed_only_loopback_callers_are_let_in():
    assert find_sender([], "ANY", "127.0.0.5")
    assert find_sender([], "ANY", "::ffff:127.0.0.1")
    assert not find_sender([], "ANY", "192.0.2.1")


def test_a_listed_sender_needs_both_its_title_and_its_address():
    senders = [Sender(ae_title="MG1", host="127.0.0.2")]
    assert find_sender(senders, "MG1", "127.0.0.2")
    assert not find_sender(senders, "MG2", "127.0.0.2")
    assert not find_sender(senders, "MG1", "127.0.0.1")
