"""Damaged input to each parser that the project wrote gives a result, or the error meant for it.

MAMMOCAD_FUZZ sets the number of cases for each.
"""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from node.config.cron import cron_trigger
from node.config.loading import load_config
from node.config.root import Config
from node.datasets.folder import read_folder
from node.datasets.mias import mias_films
from node.errors import InputError
from node.imaging.building import item
from node.imaging.mammogram import open_mammogram
from node.intake.admission import vetted
from node.intake.negotiation import Caller
from node.pacs.web_outlet import _receipt
from processing.calcifications.symptoms import VOCABULARY
from processing.fuzzy.language import RuleError, read_rules
from processing.images import UnusableImageError
from tests.support.bench import MODALITY
from tests.support.images import as_bytes, thumbnail

CASES = int(os.environ.get("MAMMOCAD_FUZZ", "100"))
CONFIG = Path(__file__).parents[2] / "config"
ODD_WORDS = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"inf", b"0.0001", b"9" * 30, b"9" * 5000, b"*", b"\0"),
    *(b'"', b'""', b"[]", b"{}", b"[[", b"true", b"\\", b"/", b"..", b"\n", b"\xff", b"\xc2\xb2"),
]
TOKEN = re.compile(rb"[\w.]+|[^\w.]", re.DOTALL)


def reworded(content, rng):
    """With a few words replaced, by odd ones or by others of its own."""
    tokens = TOKEN.findall(content)
    for _ in range(rng.randint(1, 3)):
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([ODD_WORDS, tokens]))
    return b"".join(tokens)


def garbled(content, rng):
    """With a few bytes of its header replaced in place, and perhaps cut short."""
    damaged, end = bytearray(content), content.rindex(b"\xe0\x7f\x10\x00") + 12
    for _ in range(rng.randint(1, 3)):
        word, at = rng.choice([rng.randbytes(1), *ODD_WORDS[:7]]), rng.randrange(128, end)
        damaged[at : at + len(word)] = word
    return bytes(damaged[: rng.randrange(end)] if rng.random() < 0.1 else damaged)


def settings_of(name):
    lines = (CONFIG / name).read_bytes().splitlines(keepends=True)
    return b"".join(line.partition(b"#")[0].strip() + b"\n" for line in lines if line[:1] != b"#")


def with_tables():
    lut = item(LUTDescriptor=[4, 0, 12], LUTData=np.array([0, 900, 2000, 4095], "<u2").tobytes())
    lut["LUTDescriptor"].VR, lut["LUTData"].VR = "US", "OW"
    image = thumbnail(WindowCenter=None, WindowWidth=None, RescaleSlope=0.001, PatientAge="055Y")
    image.VOILUTSequence = [lut]
    return as_bytes(image)


def configuration(path):
    load_config(path)


def cron(path):
    cron_trigger(path.read_text("latin-1"), "Europe/Rome")


def rules(path):
    system = read_rules(path.read_text("latin-1"), VOCABULARY)
    values = {each.name: 1.0 for each in VOCABULARY.symptoms}
    assert all(0 <= system.degree(each, values) <= 1 for each in VOCABULARY.diagnoses)


def truth(path):
    (path.parent / "a.dcm").touch()
    if path.name != "images.csv":
        (path.parent / "images.csv").write_bytes(IMAGES)
    read_folder(path.parent)


def mias(path):
    mias_films(path.parent)


def dicom(path):
    description, _ = vetted(Config(), path, Caller(MODALITY, "127.0.0.1", "MAMMOCAD"))
    if description.acquisition and not description.exclusion:
        pixels = open_mammogram(path.read_bytes(), description.acquisition).pixels
        assert ((pixels >= 0) & (pixels <= 1)).all()


def receipt(path):
    _receipt(200, path.read_bytes())


IMAGES = (
    b"file,patient,study,laterality,density,birads,findings,malignant\na.dcm,7,1,L,b,4a,mass,1\n"
)
LESIONS = b'file;kind;x0;y0;x1;y1;malignant;reader\na.dcm;mass;"10,5";20;1.200,25;40;1;A\n'
STORED = b'{"00081199": {"vr": "SQ", "Value": [{"00081196": {"vr": "US", "Value": [45056]}}]}}'
PARSERS = {
    "node.toml": (configuration, lambda: settings_of("mammocad.toml"), InputError),
    "hospital.toml": (configuration, lambda: settings_of("hospital.toml"), InputError),
    "cron": (cron, lambda: b"30 1-5/2 1,15 jan-mar mon-fri", ValueError),
    "rules.txt": (rules, lambda: settings_of("cluster-rules.txt"), RuleError),
    "images.csv": (truth, lambda: IMAGES, InputError),
    "lesions.csv": (truth, lambda: LESIONS, InputError),
    "Info.txt": (mias, lambda: b"mdb001 G CIRC B 535 425 197\nmdb003 D NORM\n", InputError),
    "windowed.dcm": (dicom, lambda: as_bytes(thumbnail()), (InputError, UnusableImageError)),
    "tables.dcm": (dicom, with_tables, (InputError, UnusableImageError)),
    "receipt.json": (receipt, lambda: STORED, ()),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    """After a failure, the file is in pytest's temporary folder."""
    parse, sample, refusal = PARSERS[name]
    path, sound, rng = tmp_path / name, sample(), random.Random(name)
    path.write_bytes(sound)
    parse(path)
    for _ in range(CASES):
        path.write_bytes((garbled if name.endswith(".dcm") else reworded)(sound, rng))
        with suppress(refusal):
            parse(path)
