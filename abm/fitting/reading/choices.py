"""The words in which a log gives its choices."""

import re
import unicodedata

from abm.network.tables.cells import NO_VALUE

YES = {"1", "yes", "y", "true", "t", "x", "adopted", "adopt", "adopter", "ja", "oui", "si", "sí", "wahr", "vrai", "✓"}
NO = {"0", "no", "n", "false", "f", "not adopted", "not", "non-adopter", "nein", "non", "falsch", "faux"}
_UNKNOWN = {"", "?", "-", "–", "—", ".", "na", "n/a", "nan", "null", "<na>", "unknown", "missing", "no answer"}
_ERROR_CELL = re.compile(r"#[A-Z/0]+[!?]")
NEVER = {"never", "not yet", "inf", "none", *NO}
"""In a column of dates of adoption, these say the same as a blank."""


def plain(text: str) -> str:
    """Return a choice without the differences of case, spacing and spelling of numbers that mean nothing."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", words)


def is_unknown(text: str) -> bool:
    return text in NO_VALUE or plain(text) in _UNKNOWN or bool(_ERROR_CELL.fullmatch(text))


def is_binary(text: str) -> bool:
    return plain(text) in YES or plain(text) in NO or is_unknown(text)
