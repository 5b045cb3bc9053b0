"""Changing settings from the browser, as far as the buzzer."""

import argparse
import os

import pytest
from playwright.sync_api import expect

from edge.cli.options import config_from
from edge.config import Config, changes
from edge.config.driving import MUTABLE_KINDS, DrivingSettings
from edge.config.services import StorageSettings
from edge.core.errors import EdgeError
from edge.core.results import ALERT_KINDS
from edge.judging.alerts import is_silenced
from edge.judging.models import Models
from edge.judging.pipeline import Knowledge, Pipeline
from edge.simulation.vehicle import Sensors
from tests.box.box import BRAKE_AT_S, hard_brake, installed_box
from tests.judging.crashing import CRASHES
from tests.web import test_guards
from tests.web.conftest import sign_in
from tests.web.other_browsers import wait_for
from tests.web.trips import MARKUP, NAN, add_trip, text_of


def after_reboot(database, settings_file=None):
    return config_from(argparse.Namespace(config=settings_file, db=database)).driving


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save").tap()


def test_settings_are_changed_kept_and_recorded(phone, serve, database, password_file):
    url = serve({"driving": {"speed_limit": {"urban_kmh": 40}}}, password_file=password_file)
    sign_in(phone, url)
    older_page = phone.context.new_page()
    older_page.goto(f"{url}/settings")
    phone.goto(f"{url}/settings")
    phone.locator("select[name='driving.vehicle']").select_option("truck")
    phone.get_by_label("Sensitivity").fill("7")
    phone.get_by_role("checkbox", name="Swerve").uncheck()
    phone.locator("#switch-units").tap()
    expect(phone.get_by_role("textbox", name="In town")).to_have_value("24.9")
    phone.get_by_role("textbox", name="In town").fill("30")
    save(phone)
    expect(phone.get_by_role("alert")).to_contain_text("Sensitivity must be a number between 0.5")
    assert after_reboot(database).vehicle == "car"
    phone.get_by_label("Sensitivity").fill("1,5")
    save(phone)
    expect(phone.get_by_role("textbox", name="In town")).to_have_value("30")
    older_page.get_by_role("checkbox", name="Over the limit").uncheck()
    save(older_page)

    driving = after_reboot(database)
    assert (driving.vehicle, driving.sensitivity) == ("truck", 1.5)
    assert driving.muted == ("swerve", "overspeed")
    assert driving.speed_limit.kmh("urban") == pytest.approx(48.28, abs=0.01)
    phone.get_by_role("link", name="Changes").tap()
    for words in ("car → truck", "1 → 1.5", "40 → none", "swerve → swerve, over the limit"):
        expect(phone.locator(".entries")).to_contain_text(words)


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("driving.vehicle", "bus"),
        ("driving.time_zone", "../Mars"),
        ("driving.sensitivity", ""),
        ("driving.sensitivity", "nan"),
        ("driving.speed_limit.urban_kmh", "1e999"),
        ("driving.speed_limit.urban_mph", MARKUP),
        ("driving.default_driver", "W" * 81),
    ],
)
def test_what_the_file_would_refuse_is_refused(owner, database, key, text):
    response = owner.post("/settings", data={"driving.vehicle": "van"} | {key: text})
    assert response.status_code == 400 and "Not saved" in response.text
    assert "<img src=x" not in response.text
    assert after_reboot(database) == Config().driving


def test_only_the_pages_own_settings_can_be_changed(owner, database):
    form = {"storage.database": "x", "driving.models": "x", "driving.muted": "impact"}
    owner.post("/settings", data=form | {"driving.muted:impact": ""})
    assert after_reboot(database) == Config().driving
    with pytest.raises(EdgeError, match="only in the settings file"):
        changes.save(Config(storage=StorageSettings(database)), {}, {"driving.models": "x"}, "")
    assert set(ALERT_KINDS) - set(MUTABLE_KINDS) == {"impact"}


def test_a_later_line_in_the_file_outranks_the_dashboard(owner, database, tmp_path):
    owner.post("/settings", data={"driving.vehicle": "truck", "driving.default_driver": "007"})
    (tmp_path / "edge.toml").write_text('[driving]\nvehicle = "car"\n')
    driving = after_reboot(database, tmp_path / "edge.toml")
    assert (driving.vehicle, driving.default_driver) == ("car", "007")


def test_a_failed_save_leaves_the_settings_as_they_were(owner, database, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    owner.post("/settings", data={"driving.vehicle": "van"})
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in text_of(owner.post("/settings", data={"driving.vehicle": "truck"}))
    assert after_reboot(database).vehicle == "van"


@pytest.mark.parametrize(
    "text",
    ["", "[{", '[{"key": "driving.muted", "old": 0, "new": ["impact"], "utc_s": 0, "by": ""}]'],
)
def test_damaged_changes_do_not_stop_the_box(database, caplog, text):
    database.with_name("trips.db.settings.json").write_text(text)
    assert after_reboot(database) == Config().driving
    assert "left out" in caplog.text


def test_the_record_is_bounded_and_keeps_what_is_in_force(database, monkeypatch):
    monkeypatch.setattr(changes, "MOST_RECORDED", 3)
    config = Config(storage=StorageSettings(database))
    changes.save(config, {}, {"driving.vehicle": "van"}, "here")
    for number in range(5):
        changes.note(config, f"note {number}", "here")
    assert len(changes.recorded_changes(config)) == 4
    assert after_reboot(database).vehicle == "van"


def test_a_change_made_while_a_program_starts_is_not_missed(owner, database):
    config = config_from(argparse.Namespace(config=None, db=database))
    owner.post("/settings", data={"driving.vehicle": "van"})
    assert changes.SettingsFollower(config).current().driving.vehicle == "van"


def change_during_the_drive(box, owner, form):
    box.run_until(BRAKE_AT_S - 15)
    before = box.daemon._settings.config
    assert owner.post("/settings", data=form).status_code == 303
    wait_for(lambda: box.daemon._settings.config is not before, "the daemon to notice")
    box.finish()


def test_the_running_daemon_takes_a_change(owner, database, monkeypatch):
    monkeypatch.setattr("edge.box.daemon.watch._SETTINGS_EVERY_S", 0.02)
    form = {"driving.muted:harsh_brake": "", "driving.speed_limit.any_road_kmh": "50"}
    with installed_box([hard_brake().samples], database) as box:
        change_during_the_drive(box, owner, form | {"driving.default_driver": "driver A"})
    (trip,) = box.trips()
    assert box.beeps == ["ready", "overspeed"]
    assert [event.kind for event in trip["events"]] == ["overspeed", "harsh_brake"]
    assert trip["driver"] == "driver A" and "later_settings" in trip["judged_by"]


@pytest.mark.parametrize(
    ("hours", "zone", "knows_time", "beeps"),
    [
        ("22:00-06:00", "Europe/Paris", True, ["impact"]),  # it is 22:27 there
        ("22:00-06:00", "UTC", True, ["overspeed", "impact"]),
        ("22:00-06:00", "Europe/Paris", False, ["overspeed", "impact"]),
    ],
)
def test_quiet_hours_keep_the_vehicles_time_and_never_silence_a_crash(
    hours, zone, knows_time, beeps
):
    samples = CRASHES["ditch"]().samples(Sensors())
    if not knows_time:
        samples = samples._replace(fixes=[fix._replace(utc_s=NAN) for fix in samples.fixes])
    settings = DrivingSettings(quiet_hours=hours, time_zone=zone, speed_limit={"any_road_kmh": 50})
    results = Pipeline(settings, Models(), Knowledge(Sensors().calibration), "test").run([samples])
    assert [alert.kind for each in results for alert in each.alerts] == beeps


@pytest.mark.parametrize("muted", [(), ("break_due",)])
def test_a_tired_driver_is_warned_in_quiet_hours_unless_that_kind_is_muted(muted):
    settings = DrivingSettings(quiet_hours="22:00-06:00", time_zone="UTC", muted=muted)
    at_three_utc_s = 1_780_282_800.0
    heard = {kind for kind in ALERT_KINDS if not is_silenced(kind, at_three_utc_s, settings)}
    assert heard == {"impact", "inattentive", "break_due"} - set(muted)


def test_a_new_password_ends_sessions_at_once_and_a_lost_one_lets_nobody_in(
    dashboard, password_file
):
    client = dashboard(password_file=password_file).test_client()
    test_guards.sign_in(client)
    assert client.get("/").status_code == 200
    password_file.write_text("another password\n")
    assert client.get("/").status_code == 401
    test_guards.sign_in(client, "another password")
    assert client.get("/").status_code == 200
    password_file.write_text("short\n")
    assert "8 characters" in client.get("/").text
    password_file.unlink()
    assert [client.get("/").status_code for _ in range(2)] == [400, 400]


def test_quiet_hours_are_set_and_cleared(phone, serve, database, password_file):
    url = serve({"driving": {"time_zone": "UTC"}}, password_file=password_file)
    sign_in(phone, url)
    phone.goto(f"{url}/settings")
    expect(phone.locator("main")).to_contain_text("of UTC, and this device that of Europe/Paris")
    for start, end, saved in (
        ("21:30", "", None),
        ("21:30", "06:00", "21:30-06:00"),
        ("", "", None),
    ):
        phone.get_by_label("From").fill(start)
        phone.get_by_label("Until").fill(end)
        save(phone)
        expect(phone.get_by_role("alert")).to_have_count(int(bool(start) != bool(end)))
        assert after_reboot(database).quiet_hours == saved


def test_the_zone_and_the_breaks_are_set_and_come_back_from_a_backup(
    phone, serve, database, password_file, tmp_path
):
    add_trip(database)
    url = serve(password_file=password_file)
    sign_in(phone, url)
    phone.goto(f"{url}/settings")
    phone.get_by_label("time zone").fill("Europe/Berlin")
    phone.get_by_label("before a break").fill("90")
    phone.get_by_label("Sensitivity").fill("2")
    save(phone)
    new_card = tmp_path / "new card.db"
    new_card.write_bytes(phone.request.get(f"{url}/settings/backup").body())
    changes.save(Config(storage=StorageSettings(new_card)), {}, {"driving.sensitivity": 0.5}, "")
    with installed_box([hard_brake().samples], new_card) as box:
        box.run_until(1)
    restored = after_reboot(new_card)
    assert (restored.time_zone, restored.hours.break_after_min) == ("Europe/Berlin", 90)
    assert restored.sensitivity == 0.5  # the later word
    assert b"break_after_min" not in new_card.read_bytes()  # or they could never be undone


def test_a_beep_is_played_on_the_box_or_else_in_the_browser(
    phone, serve, database, runtime_folder, monkeypatch
):
    # This box stands still between its runs, and the request must wait for it.
    monkeypatch.setattr("edge.box.hardware.beep_requests.STALE_AFTER_S", 120)
    add_trip(database)
    phone.goto(serve() + "/settings")
    phone.get_by_label("Play: Swerve").tap()
    expect(phone.get_by_role("status")).to_contain_text("on this device: the daemon is not running")
    with installed_box([hard_brake().samples], database) as box:
        box.run_until(3)
        phone.get_by_label("Play: Swerve").tap()
        # Playwright lets a routed request through only while it is being called.
        request = runtime_folder / "beep"
        wait_for(lambda: phone.wait_for_timeout(10) or request.exists(), "the request")
        box.run_until(8)
        expect(phone.get_by_role("status")).to_have_text("Played on the box.")
    assert box.beeps == ["ready", "swerve"]
