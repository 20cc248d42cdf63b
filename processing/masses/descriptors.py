"""BI-RADS shape and margin: the terms, and how truth tables spell them."""

import re

SHAPE, MARGIN = "shape", "margin"
# The fifth edition counts a lobulated mass as oval, and says indistinct for ill-defined.
_SPELLINGS = {
    SHAPE: {"round": r"\bround", "oval": r"\b(oval|lobul)", "irregular": r"\birregular"},
    MARGIN: {
        "circumscribed": r"\bcirc",
        "obscured": r"\bobscured",
        "microlobulated": r"\bmicrolobul",
        "indistinct": r"\b(indistinct|ill.defined)",
        "spiculated": r"\bspic",
    },
}
TERMS = {descriptor: tuple(terms) for descriptor, terms in _SPELLINGS.items()}


def described(text: str, descriptor: str) -> set[str]:
    """Return the terms that a reader's description names; a margin may have several."""
    words = text.casefold().replace("_", " ")
    return {term for term, spelling in _SPELLINGS[descriptor].items() if re.search(spelling, words)}
