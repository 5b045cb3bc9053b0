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
_FEATURES_OFF = [
    # Each new window would start three more processes: a spare, and two for the address bar.
    *("SpareRendererForSitePerProcess", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # This list replaces Playwright's, which keeps the browser quiet and its input prompt.
    *("AimEnabled", "HttpsUpgrades", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("OptimizationHints", "PaintHolding", "PreconnectToSearch"),
    "AvoidUnnecessaryBeforeUnloadCheckSync",
]


@contextmanager
def chromium(path: str | None = None) -> Iterator[Browser]:
    path = path or shutil.which("chromium")
    if path is None:
        raise SystemExit("this needs chromium on the PATH")
    options = [*_OFFLINE, *_PLAIN_DRAWING, f"--disable-features={','.join(_FEATURES_OFF)}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=options)
