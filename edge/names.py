"""Names that people give: of drivers, vehicles and places."""

import unicodedata

from edge.errors import EdgeError

LONGEST_NAME = 80


def checked_name(name: str) -> str:
    """The name as it is stored."""
    name = unicodedata.normalize("NFC", name.strip())
    has_controls = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    if has_controls or not 0 < len(name) <= LONGEST_NAME:
        raise EdgeError(f"a name takes 1 to {LONGEST_NAME} characters on one line: {name[:90]!r}")
    return name


def one_line(text: str, longest: int = LONGEST_NAME) -> str:
    """Make text fit, where it is too late to refuse it."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return unicodedata.normalize("NFC", text).strip()[:longest].strip()
