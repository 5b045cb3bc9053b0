"""People's text, such as names and notes: checked on the way in, kept text on the way out."""

import functools
import unicodedata

from edge.core.errors import EdgeError

LONGEST_NAME = 80


def checked_name(name: str) -> str:
    """The name as it is stored."""
    return single_spaced(checked_line(name, "name", LONGEST_NAME))


def single_spaced(name: str) -> str:
    """A page shows two spaces as one, so they cannot tell names apart. Older files may hold two."""
    return " ".join(name.split())


@functools.lru_cache(maxsize=1000)  # queries ask for every trip
def name_key(name: str | None) -> str | None:
    """Equal for two spellings of one name: phones add capitals and spaces as they please."""
    return name and single_spaced(name).casefold()


def checked_line(text: str, noun: str, longest: int) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    has_controls = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in text)
    if has_controls or not 0 < len(text) <= longest:
        raise EdgeError(f"a {noun} takes 1 to {longest} characters on one line: {text[:90]!r}")
    return text


def one_line(text: str, longest: int = LONGEST_NAME) -> str:
    """Make text fit, where it is too late to refuse it."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicodedata.normalize("NFC", text).strip()[:longest].strip()


def as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name or a note as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
