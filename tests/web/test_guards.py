import os
import socket

import pytest

from edge.config import load_config
from edge.config.services import WebSettings
from edge.core.errors import EdgeError
from edge.web.app import address_to_listen_on
from edge.web.pages import login
from tests.web.conftest import DRIVER_PASSWORD, PASSWORD
from tests.web.trips import add_full_trip, add_impact

OWN = {"Origin": "http://localhost"}


def routes(app, method):
    """Every route of the application, so that a new one cannot be forgotten."""
    values = {"name": "hours", "trip_id": 1, "impact_id": 1, "format_name": "gpx"}
    values |= {"section": "places", "key": "anything"}
    return [
        app.url_map.bind("").build(rule.endpoint, {k: values[k] for k in rule.arguments}, method)
        for rule in app.url_map.iter_rules()
        if method in rule.methods and rule.endpoint != "static"
    ]


def sign_in(client, password=PASSWORD):
    return client.post("/sign-in", data={"password": password}, headers=OWN)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_password(host):
    assert address_to_listen_on(WebSettings(host=host)) == host.replace("localhost", "127.0.0.1")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "2001:db8::1"])
def test_any_other_address_needs_a_password(host, password_file):
    with pytest.raises(EdgeError, match="give a password"):
        address_to_listen_on(WebSettings(host=host))
    assert address_to_listen_on(WebSettings(host=host, password_file=password_file)) == host


@pytest.mark.parametrize("host", ["", "*", "0", "127.0.0.1.example"])
def test_the_host_must_be_an_address(host):
    with pytest.raises(EdgeError, match="must be an address"):
        address_to_listen_on(WebSettings(host=host))


def test_a_password_must_be_private_and_long_enough(dashboard, password_file):
    password_file.write_text("short\n")
    with pytest.raises(EdgeError, match="8 characters"):
        dashboard(password_file=password_file)
    password_file.chmod(0o644)
    with pytest.raises(EdgeError, match="open to other users"):
        dashboard(password_file=password_file)


def test_nothing_is_shown_or_changed_without_the_password(dashboard, database, password_file):
    add_full_trip(database)
    add_impact(database)
    before = database.read_bytes()
    app = dashboard(password_file=password_file)
    client = app.test_client()
    client.set_cookie("edge_pass", "0" * 64)
    for path in routes(app, "GET"):
        assert client.get(path).status_code == 401, path
    for path in routes(app, "POST"):
        assert client.post(path, data={"password": "x"}, headers=OWN).status_code == 401, path
    assert database.read_bytes() == before

    cookie = sign_in(client).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and "Max-Age" in cookie
    for path in routes(app, "GET"):
        with client.get(path, follow_redirects=True) as response:
            assert response.status_code == 200, path
    client.post("/sign-out", headers=OWN)
    assert client.get("/").status_code == 401


def test_the_driver_changes_nothing_that_was_not_opened_to_them(
    dashboard, database, password_file, driver_password_file
):
    add_full_trip(database)
    app = dashboard(password_file=password_file, driver_password_file=driver_password_file)
    client = app.test_client()
    sign_in(client, DRIVER_PASSWORD)
    assert client.get("/settings/backup").status_code == 403
    forms = sorted(routes(app, "POST"), key="/sign-out".__eq__)
    taken = {path for path in forms if client.post(path, headers=OWN).status_code != 403}
    assert taken == {"/sign-in", "/sign-out", "/trips/1", "/trips/1/logbook", "/who-drives"}


def test_without_a_password_no_setting_changes(dashboard, database):
    add_full_trip(database)
    app = dashboard()
    forms = {path for path in routes(app, "POST") if path.startswith("/settings")}
    for path in forms - {"/settings/beep"}:
        response = app.test_client().post(path, data={"driving.vehicle": "van"}, headers=OWN)
        assert response.status_code == 403, path
    assert "once the dashboard has a password" in app.test_client().get("/settings").text


def test_the_drivers_password_needs_another_for_the_owner(dashboard, password_file):
    with pytest.raises(EdgeError, match="needs the owner's too"):
        dashboard(driver_password_file=password_file)
    with pytest.raises(EdgeError, match="must not be the owner's"):
        dashboard(password_file=password_file, driver_password_file=password_file)


@pytest.mark.parametrize("wanted", ["//other.example", "/\\other.example", "https://other.example"])
def test_signing_in_leads_only_to_its_own_pages(dashboard, password_file, wanted):
    client = dashboard(password_file=password_file).test_client()
    response = client.post("/sign-in", data={"password": PASSWORD, "next": wanted}, headers=OWN)
    assert response.location == "/"


def test_signing_in_outlasts_a_reboot_but_not_a_new_password(dashboard, password_file):
    first = dashboard(password_file=password_file).test_client()
    sign_in(first)

    def status_after_restart():
        client = dashboard(password_file=password_file).test_client()
        client.set_cookie("edge_pass", first.get_cookie("edge_pass").value)
        return client.get("/").status_code

    assert status_after_restart() == 200
    written = password_file.stat()
    password_file.write_text("another password\n")
    os.utime(password_file, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert status_after_restart() == 401


def test_guessing_is_slowed_without_locking_out_the_signed_in(
    dashboard, password_file, monkeypatch
):
    monkeypatch.setattr(login, "monotonic", lambda: 100.0)
    app = dashboard(password_file=password_file)
    owner, guesser = app.test_client(), app.test_client()
    sign_in(owner)
    for _ in range(login.WRONG_GUESSES_A_MINUTE):
        assert sign_in(guesser, "wrong").status_code == 401
    assert sign_in(guesser).status_code == 429
    assert owner.get("/").status_code == 200
    monkeypatch.setattr(login, "monotonic", lambda: 161.0)
    assert sign_in(guesser).status_code == 303


@pytest.mark.parametrize(
    "origin",
    [None, "null", "http://other.example", "http://localhost:81", "http://localhost.example"],
)
def test_other_sites_cannot_change_anything(dashboard, database, origin):
    add_full_trip(database)
    add_impact(database)
    before = database.read_bytes()
    app = dashboard()
    for path in routes(app, "POST"):
        response = app.test_client().post(path, headers={"Origin": origin} if origin else {})
        assert response.status_code == 403, path
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    ("host", "is_answered"),
    [
        ("localhost:8080", True),
        ("127.0.0.1:8080", True),
        ("[::1]:8080", True),
        ("10.42.0.1:8080", True),
        ("Trips.Example", True),
        ("rebound.example:8080", False),
        ("localhost.rebound.example", False),
        ("127.0.0.1.rebound.example", False),
        ("van.local:8080", False),
        ("[", False),
        ("", False),
    ],
)
def test_only_its_own_names_are_answered(dashboard, database, monkeypatch, host, is_answered):
    monkeypatch.setattr(socket, "gethostname", lambda: "van")
    add_full_trip(database, driver="driver A")
    client = dashboard(names=("trips.example",)).test_client()
    response = client.get("/", environ_overrides={"HTTP_HOST": host})
    assert response.status_code == (200 if is_answered else 400)
    assert ("driver A" in response.text) == is_answered


def test_with_a_password_it_answers_to_its_local_name(dashboard, password_file, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Van")
    client = dashboard(password_file=password_file).test_client()
    assert client.get("/", headers={"Host": "van.local:8080"}).status_code == 401
    assert client.get("/", headers={"Host": "other.local:8080"}).status_code == 400


def test_pages_are_not_cached_framed_or_allowed_foreign_scripts(client, database):
    add_full_trip(database)
    for path in ("/trips/1", "/nowhere"):
        headers = client.get(path).headers
        policy = headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
        assert headers["Cache-Control"] == "no-store"
        assert headers["Referrer-Policy"] == "same-origin"


@pytest.mark.parametrize("url", ["javascript:x", "https://a.example; script-src *", "https://*/x"])
def test_a_tile_address_cannot_widen_the_policy(tmp_path, url):
    (tmp_path / "edge.toml").write_text(f'[web]\ntile_url = "{url}"\n')
    with pytest.raises(EdgeError, match=r"web\.tile_url"):
        load_config(tmp_path / "edge.toml")
