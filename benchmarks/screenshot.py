"""Takes the guide's pictures, in docs/images: the dashboard on a phone, with simulated drives."""

import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page
from werkzeug.serving import make_server

from benchmarks.browser import chromium
from benchmarks.sample_fleet import store_drive
from edge.cli.main import main as edge
from edge.cli.main import replay_main
from edge.config import Config
from edge.config.driving import DrivingSettings
from edge.config.services import StorageSettings, WebSettings
from edge.core.units import DAY_S
from edge.maps.file import DEMO_NAME
from edge.simulation.demo import DEMO_SENSORS, part_of_demo
from edge.web.app import create_app
from tests.judging.crashing import CRASHES

PICTURES = Path(__file__).parents[1] / "docs" / "images"
PHONE = {"width": 390, "height": 720}
PASSWORD = "for the pictures"
MONDAY_UTC_S = 1_780_300_800.0


def main() -> None:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        page = browser.new_page(viewport=PHONE, is_mobile=True, has_touch=True, timezone_id="UTC")
        for picture in (trip, live, crash, logbook):
            picture(page, Path(name) / f"{picture.__name__}.db")
        fleet(page)


def trip(page: Page, database: Path) -> None:
    replay_main(["--demo", "--map", str(DEMO_NAME), "--db", str(database)])
    with dashboard(page, database) as url:
        page.goto(f"{url}/trips/1")
        take(page, "trip")
        page.locator(".moments button", has_text="Harsh braking").first.tap()
        take(page, "route", top=".route-card")


def live(page: Page, database: Path) -> None:
    daemon = Path(sys.executable).with_name("edge-daemon")
    command = [daemon, "--simulate", "demo", "--speed", "5", "--map", DEMO_NAME, "--db", database]
    with running(command), dashboard(page, database) as url:
        page.goto(f"{url}/live")
        page.locator(".speedometer strong", has_text=re.compile("^[34][0-9]")).wait_for()
        take(page, "live")


def crash(page: Page, database: Path) -> None:
    mount = DEMO_SENSORS.calibration
    store_drive(database, [CRASHES["wall"]().samples(DEMO_SENSORS)], "wall", mount)
    edge(["label", "1", "--vehicle", "Family car", "--db", str(database)])
    with dashboard(page, database) as url:
        page.goto(f"{url}/impacts/1")
        take(page, "crash")
        page.goto(f"{url}/settings/notifications")
        take(page, "notifications")


def logbook(page: Page, database: Path) -> None:
    for day, driven_s in enumerate((220, 320, 90)):
        drive = part_of_demo(driven_s, MONDAY_UTC_S + day * DAY_S)
        store_drive(database, [drive.samples], f"day {day}", DEMO_SENSORS.calibration)
    for words in (
        "label 1 --vehicle Van",
        "places add Home --start-of 1",
        "places add Depot --end-of 1",
        "places add Quarry --end-of 2",
        "places add Market --end-of 3",
        "rules add commute --place Home --place Depot",
        "rules add business",
        "odometer set 48210 --after 3",
    ):
        edge([*words.split(), "--db", str(database)])
    with dashboard(page, database) as url:
        page.goto(f"{url}/logbook")
        take(page, "logbook", top=".facts")


def fleet(page: Page) -> None:
    with running([sys.executable, "-m", "edge.simulation.demo_fleet"]) as demo:
        page.goto(next(url for line in demo.stdout for url in re.findall(r"http://\S+", line)))
        take(page, "fleet")


def take(page: Page, name: str, top: str = "body") -> None:
    page.locator(top).evaluate("element => element.scrollIntoView()")
    page.wait_for_timeout(1000)  # for the map to settle
    path = PICTURES / f"{name}.png"
    page.screenshot(path=path)
    print(f"{path}: {path.stat().st_size / 1000:.0f} kB")


@contextmanager
def dashboard(page: Page, database: Path) -> Iterator[str]:
    """Serve the database, sign in as its owner, and give the address."""
    password_file = database.with_suffix(".password")
    password_file.touch(0o600)
    password_file.write_text(PASSWORD)
    config = Config(
        storage=StorageSettings(database),
        driving=DrivingSettings(map=DEMO_NAME),
        web=WebSettings(password_file=password_file),
    )
    app = create_app(config, system_root=database.parent)  # as on a box, which offers more
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.port}"
    page.goto(f"{url}/sign-in")
    page.get_by_label("password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").tap()
    page.get_by_role("navigation", name="Pages").wait_for()
    yield url
    server.shutdown()


@contextmanager
def running(command: list[str | Path]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
