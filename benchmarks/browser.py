"""The installed Chromium, headless and kept off the network, for tests, timings and pictures."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

# No traffic of its own, and no name to look up.
_OFFLINE = [
    *("--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PLAIN_DRAWING = ["--disable-gpu", "--disable-lcd-text"]


@contextmanager
def chromium(path: str | None = None) -> Iterator[Browser]:
    path = path or shutil.which("chromium")
    if path is None:
        raise SystemExit("this needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE + _PLAIN_DRAWING)
