"""Apprise URLs. They hold secrets, so they live in a protected file and appear in no message."""

import hashlib
import logging
import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from edge.config import Config
from edge.core.errors import EdgeError
from edge.core.files import require_private, write_state
from edge.send.outbox import ANSWER_WITHIN_S

MOST_URLS = 20
_NAME = "# name: "  # on the line above its URL, where it is a comment to older releases
# Services name their priority in these ways, and its levels in these words, the highest first.
_PRIORITY_OPTIONS = ("priority", "level", "urgency", "severity")
_HIGHEST = (
    "emergency",
    "max",
    "critical",
    "fatal",
    "now",
    "urgent",
    "P1",
    "high",
    "time_sensitive",
)
# In Apprise's log, the failures that come after the message has left.
_AFTER_SENDING = re.compile(
    "timed out\\. \\(read|Connection aborted|unexpectedly closed|error=50[24]"
)


class NoAnswerError(EdgeError):
    """The message may have arrived."""


def load(config: Config) -> list[str]:
    return list(load_named(config))


def load_named(config: Config) -> dict[str, str]:
    """Each URL, and what its owner calls it, which may be empty."""
    path = config.urls_file
    if not (config.notify.urls_file or path.exists()):
        return {}
    require_private(path)
    lines = map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines())
    return {
        line: above.removeprefix(_NAME) if above.startswith(_NAME) else ""
        for above, line in pairwise(["", *lines])
        if line and not line.startswith("#")
    }


def save(config: Config, urls: Sequence[str], names: Mapping[str, str] | None = None) -> None:
    if len(urls) > MOST_URLS:
        raise EdgeError(f"there may be {MOST_URLS} notification URLs at most")
    text = ""
    for url in urls:
        service(url)
        text += f"{_NAME}{names[url]}\n{url}\n" if names and names.get(url) else f"{url}\n"
    write_state(config.urls_file, text.encode())


def describe(url: str) -> str:
    """Enough to tell one from another, such as "ntfy (3fa2c1)"."""
    scheme = re.match("[a-z0-9]{1,20}(?=://)", url.lower())
    return f"{scheme[0] if scheme else 'URL'} ({hashlib.sha256(os.fsencode(url)).hexdigest()[:6]})"


def service(url: str) -> Any:
    """An `Apprise` that sends to this URL alone."""
    import apprise

    for name in ("apprise", "urllib3"):  # their warnings quote URLs, topics and tokens
        logging.getLogger(name).propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)  # only there does it say why it failed
    # Without its logo, which each reader's phone would fetch from elsewhere.
    asset = apprise.AppriseAsset(
        app_id="edge", app_desc="edge", image_url_mask="", image_url_logo="", service_timeout=0
    )
    sender = apprise.Apprise(asset=asset)
    if not (url.isprintable() and sender.add(url) and len(sender) == 1):
        raise EdgeError(
            f"{describe(url)} is not one URL that Apprise knows, such as ntfys://HOST/TOPIC"
        )
    return sender


def deliver(url: str, title: str, body: str, *, is_urgent: bool = False) -> None:
    """Raises EdgeError unless the service accepted it."""
    defaults = {"cto": ANSWER_WITHIN_S / 2, "rto": ANSWER_WITHIN_S}  # Apprise's are 4 s
    sender = service(with_defaults(url, defaults | (highest_priority(url) if is_urgent else {})))
    kind = "failure" if is_urgent else "info"
    if result := sender.notify(body, title, kind, "text", log_level=logging.DEBUG):
        return
    logged = " ".join(entry.message for entry in result.logs())
    if _AFTER_SENDING.search(logged):
        raise NoAnswerError(f"{describe(url)} gave no answer, so the message may have arrived")
    code = re.search(r"error=(\d{3})", logged)
    cause = f"answered {code[1]}" if code else "cannot be reached, or refused the message"
    raise EdgeError(f"{describe(url)} {cause}")


def highest_priority(url: str) -> dict[str, Any]:
    """As options of its URL, from the levels that Apprise declares for the service."""
    options = {}
    for option in _PRIORITY_OPTIONS:
        levels = service(url)[0].template_args.get(option, {}).get("values", ())
        words = list(levels.values() if isinstance(levels, dict) else levels)
        if words:
            options[option] = next((word for word in _HIGHEST if word in words), max(words))
    return options


def with_defaults(url: str, options: dict[str, Any]) -> str:
    """What the URL itself sets is kept."""
    for option, value in options.items():
        if not re.search(f"[?&;]{option}=", url, re.IGNORECASE):
            url += f"{'&' if '?' in url else '?'}{option}={value}"
    return url
