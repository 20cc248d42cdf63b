"""Side, view and view modifiers, from current codes, retired codes or plain text."""

import re

from pydicom import Dataset

from node.imaging.attributes import items, text

# CID 4014: abbreviation -> SNOMED CT code, retired SRT or SNM3 code, meaning.
VIEWS = {
    "CC": ("399162004", "R-10242", "cranio-caudal"),
    "MLO": ("399368009", "R-10226", "medio-lateral oblique"),
    "ML": ("399260004", "R-10224", "medio-lateral"),
    "LM": ("399352003", "R-10228", "latero-medial"),
    "LMO": ("399099002", "R-10230", "latero-medial oblique"),
    "FB": ("399196006", "R-10244", "caudo-cranial"),
    "SIO": ("399188001", "R-102D0", "superolateral to inferomedial oblique"),
    "ISO": ("441555000", "R-40AAA", "inferomedial to superolateral oblique"),
    "XCCL": ("399192008", "R-1024A", "cranio-caudal exaggerated laterally"),
    "XCCM": ("399101009", "R-1024B", "cranio-caudal exaggerated medially"),
    "SPECIMEN": ("127457009", "G-8310", "tissue specimen from breast"),
}
# CID 4015, in the same form.
MODIFIERS = {
    "AC": ("441752004", "P2-00161", "Anterior compression"),
    "AT": ("399011000", "R-102D1", "Axillary Tail"),
    "AX": ("442580003", "R-40AB2", "Axillary tissue"),
    "CV": ("399161006", "R-102D2", "Cleavage"),
    "ID": ("399209000", "R-102D5", "Implant Displaced"),
    "IMF": ("442593008", "R-40ABE", "Infra-mammary fold"),
    "M": ("399163009", "R-102D6", "Magnification"),
    "NP": ("442581004", "R-40AB3", "Nipple in profile"),
    "RI": ("414493004", "R-102CA", "Rolled Inferior"),
    "RL": ("399197002", "R-102D3", "Rolled Lateral"),
    "RM": ("399226006", "R-102D4", "Rolled Medial"),
    "RS": ("415670009", "R-102C9", "Rolled Superior"),
    "S": ("399055006", "R-102D7", "Spot Compression"),
    "TAN": ("399110001", "R-102C2", "Tangential"),
}
STANDARD_VIEWS = frozenset({("L", "CC"), ("R", "CC"), ("L", "MLO"), ("R", "MLO")})

_VIEW_TEXTS = ("ViewPosition", "SeriesDescription", "ProtocolName")
# A protocol may name the whole exam's extra views, so it says nothing of this image's modifiers.
_MODIFIER_TEXTS = ("ViewPosition", "SeriesDescription", "PaddleDescription")
SIDE_WORDS = {"L": "L", "LT": "L", "LEFT": "L", "R": "R", "RT": "R", "RIGHT": "R"}
_MODIFIER_WORDS = {"SPOT": "S", "MAG": "M", "MAGNIFICATION": "M", "ID": "ID", "EKLUND": "ID"}
# The ACR's labels: side, magnification or spot, view, implant displaced, as in RMCC or LMLOID.
# Lazy, so that LMLO is a left MLO and LM is the view of that name.
_LABEL = re.compile(
    rf"(?P<side>[LR])??(?P<prefix>[MS]{{0,2}}?)(?P<view>{'|'.join(VIEWS)})(?P<id>ID)?"
)


def read_laterality(dataset: Dataset) -> str:
    """Return "L", "R", "B" for both, or "" if the header does not say."""
    for keyword in ("ImageLaterality", "Laterality"):
        side = text(dataset, keyword).upper()
        if side == "B" or side in SIDE_WORDS:
            return SIDE_WORDS.get(side, side)
    for words in _words(dataset, _VIEW_TEXTS):
        sides = {SIDE_WORDS[word] for word in words if word in SIDE_WORDS}
        sides |= {label["side"] for label in _labels(words) if label["side"]}
        if len(sides) == 1:
            return sides.pop()
    return ""


def read_view(dataset: Dataset) -> str:
    """Return the view's abbreviation, or "" if the header does not say."""
    for item in items(dataset, "ViewCodeSequence"):
        if view := _abbreviation(item, VIEWS):
            return view
    for words in _words(dataset, _VIEW_TEXTS):
        views = {label["view"] for label in _labels(words)}
        views |= {view for view, code in VIEWS.items() if "".join(words) == _letters(code[2])}
        if len(views) == 1:
            return views.pop()
    return ""


def read_modifiers(dataset: Dataset) -> tuple[str, ...]:
    """Return the abbreviations of the view's modifiers."""
    found = {
        _abbreviation(modifier, MODIFIERS)
        for holder in (dataset, *items(dataset, "ViewCodeSequence"))
        for modifier in items(holder, "ViewModifierCodeSequence")
    }
    for words in _words(dataset, _MODIFIER_TEXTS):
        found |= {_MODIFIER_WORDS[word] for word in words if word in _MODIFIER_WORDS}
        for label in _labels(words):
            found |= {*label["prefix"], label["id"] or ""}
    return tuple(sorted(found - {""}))


def _abbreviation(item: Dataset, table: dict[str, tuple[str, str, str]]) -> str:
    value, meaning = text(item, "CodeValue"), _letters(text(item, "CodeMeaning"))
    by_code = (name for name, code in table.items() if value in code[:2])
    by_meaning = (name for name, code in table.items() if meaning == _letters(code[2]))
    return next(by_code, "") or next(by_meaning, "")


def _words(dataset: Dataset, keywords: tuple[str, ...]) -> list[list[str]]:
    texts = (re.sub(r"\bNON?[\W_]+[A-Z]+", " ", text(dataset, key).upper()) for key in keywords)
    return [re.findall("[A-Z]+", each) for each in texts]  # "NON MAG" has been taken out


def _labels(words: list[str]) -> list[re.Match[str]]:
    return [label for word in words if (label := _LABEL.fullmatch(word))]


def _letters(meaning: str) -> str:
    return re.sub("[^A-Z]", "", meaning.upper())
