"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgeError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""

    field: str | None = None  # the input at fault, beside which a form shows the message


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """An error inside is about this input, unless it names another."""
    try:
        yield
    except EdgeError as error:
        error.field = error.field or field
        raise
