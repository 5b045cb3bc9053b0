"""Every page suits a finger, and a phone's width. A new page is found by its links."""

import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.box.admin.conftest import pi  # noqa: F401
from tests.web.conftest import PHONE, sign_in
from tests.web.test_guide import box, choose_password, ntfy, url  # noqa: F401
from tests.web.test_live import report as report_status
from tests.web.trips import add_full_trip, add_impact, add_trip

# A tick box is tapped by its label. A link with words beside it in its line is in a sentence.
TOO_SMALL = """() => {
  const isInSentence = (link) => getComputedStyle(link).display === "inline" &&
    [...link.parentNode.childNodes].some((node) => node.nodeType === 3 && /\\w/.test(node.data));
  return [...document.querySelectorAll("a, button, summary, select, textarea, input")]
    .filter((target) => target.checkVisibility() && !target.matches(".skip"))
    .filter((target) => !(target.matches("a") && isInSentence(target)))
    .flatMap((target) => {
      const { width, height } = (target.closest("label.tick") ?? target).getBoundingClientRect();
      const fits = Math.max(width, height) >= 43.9 && Math.min(width, height) >= 23.9;
      return fits ? [] : `${width.toFixed()}×${height.toFixed()} ${target.outerHTML.slice(0, 90)}`;
    });
}"""
DOWNLOADS = ("/report", ".csv", "/backup")


@pytest.fixture
def filled(database, monkeypatch):
    ends = {"start_lat_deg": 46, "start_lon_deg": 2, "end_lat_deg": 46.05, "end_lon_deg": 2}
    add_impact(database, add_full_trip(database, driver="Al", **ends), lat_deg=46, lon_deg=2)
    add_full_trip(database, when="2026-06-01 09:00", driver="Bo", score=40, **ends)
    add_trip(database, "2026-05-25 08:00", box="b2", moved_unrecorded=True, start_jump_m=9000)
    add_trip(database, when=None)
    add_impact(database)
    report_status(database, monkeypatch, speed_mps=20)


def faults_by_page(phone, address, *first_paths):
    """Follows every link once, with every fold open."""
    waiting, faults = list(first_paths), {}
    while waiting:
        path = waiting.pop()
        if path in faults or path.endswith(DOWNLOADS) or "/export/" in path:
            continue
        assert phone.goto(address + path).ok, path
        phone.locator("details").evaluate_all("all => all.forEach((fold) => (fold.open = true))")
        faults[path] = phone.evaluate(TOO_SMALL)
        if phone.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
            faults[path].append("scrolls sideways")
        links = phone.locator("a[href^='/']").evaluate_all("all => all.map((link) => link.href)")
        waiting += [urlsplit(link).path for link in links]
    return faults


def check(faults, *visited):
    assert set(visited) <= faults.keys()
    assert {path: found for path, found in faults.items() if found} == {}


def test_on_a_box(phone, serve, filled, password_file):
    address = serve(password_file=password_file)
    phone.goto(address)
    assert phone.evaluate(TOO_SMALL) == []  # the page for signing in
    sign_in(phone, address)
    check(faults_by_page(phone, address, "/"), "/trips/1", "/impacts/2", "/settings/health")


def test_in_the_guide_and_on_the_pages_of_an_installed_box(phone, url):  # noqa: F811
    check(faults_by_page(phone, url, "/setup/password"))
    choose_password(phone, url)
    phone.wait_for_url(lambda address: "password" not in address)
    faults = faults_by_page(phone, url, urlsplit(phone.url).path, "/setup/map", "/settings")
    check(faults, "/setup/check", "/settings/wifi")


def test_at_home(phone):
    command = [sys.executable, "-m", "edge.simulation.demo_fleet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            last_line = next(line for line in demo.stdout if "http" in line)
            link = re.search(r"(http://[^/\s]+)\S*", last_line)
            phone.goto(link[0])
            check(faults_by_page(phone, link[1], "/"), "/fleet")
        finally:
            demo.terminate()
