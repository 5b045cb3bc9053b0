"""The main pages in WebKit and Firefox, at a phone's width or as near as their windows go."""

import pytest

from edge.config.services import WebSettings
from edge.web.report import write_report
from tests.web import other_browsers
from tests.web.conftest import PASSWORD
from tests.web.test_live import report as report_status
from tests.web.trips import add_full_trip, add_impact

pytestmark = pytest.mark.long
CHARTS = {"/trips/1": 4, "/trends": 2, "/impacts/1": 1}
WORDS = {
    "/": "Lowest score",
    "/live": "Last beep",
    "/compare": "driver A",
    "/week": "One thing to work on",
    "/settings": "What beeps",
    "/settings/health": "Database",
    "/settings/map": "Install a map",
    "/settings/notifications": "A serious crash",
    "/logbook": "Logbook",
}


@pytest.fixture(scope="module", params=["webkit", "firefox"])
def other(request, program, tmp_path_factory):
    with getattr(other_browsers, request.param)(
        program, tmp_path_factory.mktemp("home")
    ) as browser:
        browser.resize(390, 800)
        yield browser


@pytest.fixture
def url(other, serve, database, password_file):
    """The dashboard's address, after a sign-in with one mistake in it."""
    add_impact(database, add_full_trip(database, driver="driver A"), lat_deg=46.02, lon_deg=2.018)
    add_full_trip(database, driver="driver A")
    url = serve(password_file=password_file)
    other.goto(f"{url}/week")
    other.expect("document.cookie.includes('edge_zone=') && $('footer')")
    other.goto(f"{url}/week")  # the first page reloads itself
    other.type("[name=password]", "wrong\ue007")
    other.expect("$('[role=alert]') && location.pathname == '/week'")
    other.value(f"$('[name=password]').value = '{PASSWORD}'")  # not on every keyboard
    other.click(".primary")
    other.expect("$('.coaching')")
    return url


def test_the_main_pages_draw_and_fit(other, url, database, monkeypatch):
    other.back()
    other.expect("$('.coaching')")
    report_status(database, monkeypatch, speed_mps=20)
    for path in (*CHARTS, *WORDS):
        other.goto(url + path)
        if path == "/trips/1":
            other.click(".further summary")  # the impact's trace
        other.expect(f"document.querySelectorAll('.uplot canvas').length == {CHARTS.get(path, 0)}")
        other.expect(f"$('main').innerText.includes('{WORDS.get(path, '')}')")
        assert other.value("document.documentElement.scrollWidth <= innerWidth"), path
        assert other.value("innerWidth") <= 500


def test_a_beep_is_chosen_and_units_follow_back(other, url):
    other.goto(f"{url}/trips/1")
    other.expect("$('.map .pin')")
    other.click(".timeline summary")
    other.click(".moments li:nth-child(2) button")
    other.expect("$('.readout').innerText.startsWith('08:03:20 · 72 km/h')")
    assert other.value("$('.map').getBoundingClientRect().top") >= 0
    assert other.value("$('.speed').getBoundingClientRect().bottom <= innerHeight - 60")
    other.click("[data-zoom='4']")
    other.expect("$('.speed .marker').style.left == '50%'")
    other.click(".bar nav a[href='/compare']")
    other.expect("$('h1').innerText == 'Compare'")
    other.click("#switch-units")
    other.back()
    other.expect("$('.readout').textContent.includes('45 mph')")
    other.click("#switch-units")


def test_a_setting_is_saved_and_a_report_draws_from_a_file(other, url, database):
    other.goto(f"{url}/settings")
    other.type("[name='driving.default_driver']", "driver B\ue007")
    other.expect("$('[role=status]').innerText == 'Saved.'")
    other.goto(f"{url}/settings/changes")
    other.expect("$('main').innerText.includes('none → driver B')")
    write_report(database, ["1"], database.with_name("report.html"), WebSettings())
    other.goto(database.with_name("report.html").as_uri())
    other.expect("$('.map .pin') && $('.readout').textContent.includes('72')")
    other.click(".further:last-child summary")
    other.expect("$('.g-g canvas').clientWidth > 250")
