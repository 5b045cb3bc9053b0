"""Setting a box up from a phone, against the real root service on a fake card."""

import re
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.box.admin import commands, radio
from edge.box.install import network, owner
from edge.box.status import Part
from edge.config import Config, changes
from edge.config.services import StorageSettings, WebSettings
from edge.core.files import Beside
from edge.core.identity import box_id
from edge.store import queries, vehicles
from edge.store.backup import back_up, restore
from edge.store.database import reading
from edge.web import countries
from edge.web.app import create_app
from edge.web.pages import guide
from tests.box.admin.conftest import pi  # noqa: F401
from tests.box.admin.running_pi import HOME_ADDRESS
from tests.send.servers import Recorder
from tests.web.conftest import PHONE
from tests.web.test_live import report
from tests.web.trips import MARKUP, add_trip, text_of

PASSWORD = "correct horse"


class Box:
    """The dashboard as its unit runs it. systemd's restarts make a new application."""

    def __init__(self, pi, database, templates):  # noqa: F811
        files = (owner.password_path(pi.root), owner.driver_password_path(pi.root))
        web = WebSettings(password_file=pi.root / files[0], driver_password_file=pi.root / files[1])
        self.config = replace(Config(), storage=StorageSettings(database), web=web)
        self.pi, self._templates, self._other_commands = pi, templates, commands.output
        self.start()

    def start(self):
        link_port = 8443 if (self.pi.root / owner.HOME).exists() else None
        self.app = create_app(self.settings(), {}, link_port, self.pi.root)
        self.app.jinja_env.bytecode_cache = self._templates

    def settings(self):
        return changes.with_changes(self.config, {})

    def command(self, *words):
        if words == ("systemctl", "start", "edge-restore.service"):
            restore(self.config, Beside.BACKUP_UPLOAD.of(self.config.storage.database))
        elif "edge-serve.service" in words:
            self.start()
        return self._other_commands(*words)

    def __call__(self, environment, start_response):
        return self.app(environment, start_response)

    def browser(self, password=None):
        client = self.app.test_client()
        client.environ_base["HTTP_ORIGIN"] = "http://localhost"
        if password:
            client.post("/sign-in", data={"password": password})
        return client

    def claimed(self, password=PASSWORD):
        client = self.browser()
        assert claim(client, password).status_code == 303
        client.post("/setup/finish")
        return client


def claim(client, password=PASSWORD):
    return client.post("/setup/password", data={"password": password, "again": password})


@pytest.fixture
def box(pi, database, compiled_templates, monkeypatch):  # noqa: F811
    box = Box(pi, database, compiled_templates)
    monkeypatch.setattr(commands, "output", box.command)
    return box


@pytest.fixture(autouse=True)
def ntfy(monkeypatch):
    with Recorder() as server:
        monkeypatch.setattr(guide, "NTFY_SERVER", f"json://{server.address}")
        yield server
        server.shutdown()


@pytest.fixture
def url(box, monkeypatch):
    monkeypatch.setattr(network, "HOTSPOT_ADDRESS", "127.0.0.1")
    server = make_server("127.0.0.1", 0, box, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def press(page, words):
    expect(page.locator("h1")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_role("button", name=words).or_(page.get_by_role("link", name=words)).first.click()


def choose_password(page, url):
    page.goto(url)
    page.get_by_label("Password, of 8").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    press(page, "Next")


def test_a_parent_gets_through_although_they_mistype_the_wifi_password(
    box, url, device, ntfy, database, monkeypatch
):
    def after_switching_networks():
        """The phone's sign-in sheet has closed, and taken its cookies with it."""
        page = device(viewport=PHONE, is_mobile=True, has_touch=True)
        page.goto(url)
        page.get_by_label("password").fill(PASSWORD)
        press(page, "Sign in")
        return page

    def join_home(page, password):
        page.get_by_label("Network").select_option("Home")
        page.get_by_label("Its password").fill(password)
        press(page, "Next")
        expect(page.get_by_role("link", name="http://bakers-van.local:8080")).to_be_visible()
        press(page, "Join Home")
        expect(page.get_by_role("status")).to_contain_text("joining now")
        box.pi.wait()
        return after_switching_networks()

    page = device(knows_zone=False, viewport=PHONE, is_mobile=True, has_touch=True)
    with page.expect_request(
        lambda request: "edge_zone" in request.all_headers().get("cookie", "")
    ):
        page.goto(url)
    choose_password(page, url)
    page.get_by_label("Its name").fill("Baker’s van")
    page.get_by_label("Vehicle").select_option("van")
    press(page, "Next")

    page = join_home(page, "home-secert")
    assert box.pi.on_air == ("ap", "bakers-van", PASSWORD)
    expect(page.get_by_role("alert")).to_contain_text("the password was wrong")
    page = join_home(page, "home-secret")
    expect(page.get_by_text("The box is on Home")).to_be_visible()
    press(page, "Next")
    expect(page.locator("#map-fetch")).to_be_visible()
    press(page, "Next")

    topic = page.locator(".code").inner_text()
    page.reload()  # as when the owner comes back from the other app
    expect(page.locator(".code")).to_have_text(topic)
    press(page, "Turn on, and send a test")
    expect(page.get_by_role("status")).to_contain_text("Sent a test")
    press(page, "Next")
    box.pi.in_range["Driver’s phone"] = "phone-secret"
    press(page, "look again")
    page.get_by_label("Network").select_option("Driver’s phone")
    page.get_by_label("Its password").fill("phone-secret")
    monkeypatch.setattr(network, "HOTSPOT_ADDRESS", "10.42.0.1")  # the phone is on Home now
    press(page, "Save, and try it")
    expect(page.locator("#now")).to_contain_text("trying the hotspot")
    box.pi.wait()
    expect(page.locator("#now")).to_contain_text("could join the hotspot")

    expect(page.locator("#now")).to_contain_text("It is not running")
    parts = {"imu": Part("ok"), "gps": Part("waiting", "no fix yet"), "speaker": Part("off")}
    report(database, monkeypatch, parts=parts)
    expect(page.locator("#now")).to_contain_text("No fix yet")
    press(page, "Finish")
    expect(page.locator("h1")).to_have_text("Live")
    page.goto(url)
    expect(page.locator("h1")).to_have_text("Trips")

    settings = box.settings()
    assert (settings.driving.vehicle, settings.driving.time_zone) == ("van", "Europe/Paris")
    assert (settings.web.units, (box.pi.root / owner.COUNTRY).read_text()) == ("kmh", "FR\n")
    assert sorted(network.added_networks(box.pi.root).values()) == ["Driver’s phone", "Home"]
    assert topic in settings.urls_file.read_text() and ntfy.titles() == ["a test"]
    with reading(database) as db:
        assert vehicles.name_of(db, box_id()) == "Baker’s van"
    for host, status in (("bakers-van.local:8080", 401), ("other.local:8080", 400)):
        assert box.browser().get("/", headers={"Host": host}).status_code == status


def test_a_spare_pi_becomes_the_home_and_takes_the_old_homes_backup(
    box, url, phone, database, tmp_path
):
    old = replace(box.config, storage=StorageSettings(tmp_path / "old.db"))
    for day in ("01", "02"):
        add_trip(old.storage.database, f"2026-06-{day} 08:00")
    Beside.HOME_KEY.of(old.storage.database).write_text("the key")
    back_up(old, tmp_path / "backup.db")
    (tmp_path / "cut.db").write_bytes((tmp_path / "backup.db").read_bytes()[:20_000])

    choose_password(phone, url)
    add_trip(database)
    press(phone, "Make this Pi the home")
    press(phone, "Make it the home")
    expect(phone.locator("h1")).to_have_text("One moment")
    box.pi.wait()
    expect(phone.locator("h1")).to_have_text("Your home Wi-Fi")
    assert box.app.config["EDGE_LINK_PORT"] and owner.name(box.pi.root) == "edge-home"

    phone.goto(f"{url}/setup/restore")
    for name, status in (("cut.db", 400), ("backup.db", 200)):
        phone.get_by_label("The backup").set_input_files(tmp_path / name)
        with phone.expect_response(lambda answer: answer.request.method == "POST") as sent:
            press(phone, "Restore")
        assert sent.value.status == status
        if status == 400:
            expect(phone.get_by_role("alert")).to_contain_text("Not restored: cut.db")
    box.pi.wait()
    expect(phone.get_by_role("status")).to_have_text("The backup is restored.")
    with reading(database) as db:
        assert queries.count_trips(db) == 3
    assert Beside.HOME_KEY.of(database).read_text() == "the key"


def every_request(app):
    for rule in app.url_map.iter_rules():
        path = re.sub("<.*?>", "1", rule.rule)
        if rule.endpoint not in ("static", "guide.claim"):
            yield from ((method, path) for method in rule.methods & {"GET", "POST"})


def test_a_box_without_a_password_shows_nothing_even_to_who_was_signed_in(box, database):
    add_trip(database)
    (box.pi.root / "boot/firmware/reset password.txt").touch()
    before = box.claimed()
    (box.pi.root / "boot/firmware/reset password.txt").touch()
    box.pi.boot()
    for client in (before, box.browser()):
        for method, path in every_request(box.app):
            assert client.open(path, method=method).location == "/setup/password", path
    after = box.claimed()  # with the same password as before
    assert (after.get("/trips/1").status_code, before.get("/trips/1").status_code) == (200, 401)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_box_with_trips_is_claimed_only_with_its_card(box, database, is_damaged):
    add_trip(database)
    if is_damaged:
        database.write_bytes(b"x" * 5000)
    answer = claim(box.browser())
    assert answer.status_code == 403 and "reset password" in text_of(answer)
    assert not owner.is_claimed(box.pi.root)


def test_a_latecomer_is_told_to_plug_it_in_again_and_a_second_comer_to_sign_in(box):
    box.pi.wait(owner.OPEN_FOR_MIN * 60)
    assert "plug it in again" in text_of(claim(box.browser()))
    box.pi.boot()
    box.claimed()
    stranger = box.browser()
    claim(stranger, "a stranger's")
    assert stranger.get("/").status_code == 401
    assert box.browser(PASSWORD).get("/").status_code == 200


def test_passwords_change_at_once_and_the_driver_gets_none_of_this(box):
    mine, other = box.claimed(), box.browser(PASSWORD)
    new = {"password": "another one", "again": "another one"}
    for form, cause in (
        ({"present": "a guess", **new}, "not the present password"),
        ({"present": PASSWORD, **new, "again": "a slip"}, "differ"),
    ):
        assert cause in text_of(mine.post("/settings/passwords", data=form))
    mine.post("/settings/passwords", data={"present": PASSWORD, **new})
    assert (mine.get("/").status_code, other.get("/").status_code) == (200, 401)

    assert "must not be the owner's" in text_of(mine.post("/settings/passwords/driver", data=new))
    mine.post("/settings/passwords/driver", data=dict.fromkeys(new, "only to look"))
    driver = box.browser("only to look")
    for method, path in every_request(box.app):
        if path.startswith(("/setup", "/settings/wifi", "/settings/pass", "/settings/restore")):
            assert driver.open(path, method=method).status_code == 403, path
    mine.post("/settings/passwords/driver", data={"remove": "1"})
    assert driver.get("/").status_code == 401


def test_wifi_is_changed_in_settings_and_names_stay_text(box):
    mine, name = box.claimed(), MARKUP[:32]
    box.pi.in_range[name] = "their-secret"
    assert "8 to 63" in text_of(mine.post("/settings/wifi", data={"ssid": name, "password": "x"}))
    mine.post("/settings/wifi", data={"ssid": name, "password": "their-secret"})
    mine.post("/settings/wifi/own", data={"hotspot": "van 1", "password": "", "country": "IE"})
    assert network.hotspot_login(box.pi.root) == ("van 1", PASSWORD)
    pages = [mine.post("/settings/wifi/join", data={"ssid": name})]
    box.pi.wait()
    pages.append(mine.get("/settings/wifi"))
    assert f"{name} It is on this one" in text_of(pages[-1])
    assert not any(text in page.text for page in pages for text in ("<img", "secret", PASSWORD))
    mine.post("/settings/wifi/forget", data={"ssid": name})
    assert box.pi.on_air == ("ap", "van 1", PASSWORD)


def test_a_phone_that_cannot_find_the_name_is_given_the_address(box):
    mine = box.claimed()
    mine.post("/setup/wifi", data={"ssid": "Home", "password": "home-secret"})
    assert HOME_ADDRESS not in mine.post("/setup/wifi/join", data={"ssid": "Home"}).text
    box.pi.wait()
    box.pi.wait(radio.REACH_WITHIN_S + 1)
    assert "so it came back" in text_of(mine.get("/setup/wifi"))
    assert f"http://{HOME_ADDRESS}:8080" in mine.get("/setup/wifi/join?ssid=Home").text


def test_a_box_stays_on_a_new_network_once_its_owner_opens_its_address_there(box):
    mine = box.claimed()
    mine.post("/settings/wifi", data={"ssid": "Home", "password": "home-secret"})
    mine.post("/settings/wifi/join", data={"ssid": "Home"})
    box.pi.wait()
    mine.get("/")
    box.pi.wait(radio.REACH_WITHIN_S + 1)
    assert box.pi.on_air[1] == "Home"
    box.pi.stop()
    assert mine.get("/").status_code == 200


def test_who_comes_back_for_the_crash_message_keeps_one_topic(box):
    mine = box.claimed()
    first, second = (re.search(r"edge-\w{24}", mine.get("/setup/message").text) for _ in range(2))
    assert first[0] == second[0]
    assert mine.get("/").status_code == 200  # the guide has not begun again


def test_who_skips_the_wifi_is_still_told_how_to_reach_the_box(box):
    mine = box.claimed()
    mine.post("/setup/vehicle", data={"name": "Машина"})
    box.pi.boot()
    words = text_of(mine.get("/setup/check"))
    assert box.pi.on_air[1] in words and "http://10.42.0.1:8080" in words


def test_a_name_keeps_its_letters_in_the_address():
    assert network.name_from("Zoë’s weißer Škoda") == "zoes-weisser-skoda"


def test_the_drivers_hotspot_is_tried_and_the_box_comes_back(box, ntfy):
    mine = box.claimed()
    mine.post("/setup/wifi", data={"ssid": "Home", "password": "home-secret"})
    mine.post("/setup/wifi/join", data={"ssid": "Home"})
    box.pi.wait()
    mine.post("/setup/message", data={"url": f"json://{ntfy.address}"})
    box.pi.in_range["Phone"] = "phone-secret"
    for ssid, password, words in (
        ("Phoen", "phone-secret", "was not on"),
        ("Phone", "phone-secert", "Check its password"),
        ("Phone", "phone-secret", "could join"),
    ):
        mine.post("/setup/phone", data={"typed_ssid": ssid, "password": password})
        box.pi.wait()
        assert words in text_of(mine.get("/setup/check"))
        assert box.pi.on_air[1] == "Home"


@pytest.mark.parametrize("tick", ["", "on"])
def test_only_a_hidden_network_is_asked_for_by_name(box, tick):
    mine = box.claimed()
    assert 'name="is_hidden"' in mine.get("/settings/wifi").text
    form = {"typed_ssid": "Attic", "password": "attic-secret", "is_hidden": tick}
    mine.post("/settings/wifi", data=form)
    profile = (box.pi.root / network.wifi_path("Attic")).read_text()
    assert ("mode=infrastructure\nhidden=true\n" in profile) == bool(tick)


def test_after_a_reset_a_box_that_was_set_up_is_not_set_up_again(box):
    form = {"name": "Van", "driving.time_zone": "Europe/Oslo", "country": "NO"}
    box.claimed().post("/setup/vehicle", data=form)
    (box.pi.root / "boot/firmware/reset password").mkdir()
    box.pi.boot()
    mine = box.browser()
    assert claim(mine, "a new password").location.startswith("/settings/wifi")
    assert mine.get("/").status_code == 200


def test_only_a_whole_backup_is_restored(box, database, tmp_path):
    old = replace(box.config, storage=StorageSettings(tmp_path / "old.db"))
    add_trip(old.storage.database, driver="driver A")
    changes.save(old, {}, {"driving.vehicle": "truck"}, "")
    back_up(old, tmp_path / "backup.db")
    whole, mine = (tmp_path / "backup.db").read_bytes(), box.claimed()
    for content in (b"", b"x", b"a note" * 999, whole[:-5000], whole):
        for at in range(0, len(content) or 1, 500_000):
            query = f"offset={at}&size={len(content)}"
            answer = mine.post(f"/settings/restore?{query}", data=content[at : at + 500_000])
        box.pi.wait()
        assert ("problem" not in answer.json) == database.exists() == (content == whole)
    assert "driver A" in text_of(box.browser(PASSWORD).get("/"))
    assert box.settings().driving.vehicle == "truck"


def test_settings_lead_to_a_crash_message_with_nothing_to_type(box, url, phone, ntfy):
    box.claimed()
    phone.goto(f"{url}/settings/notifications")
    phone.get_by_label("Password").fill(PASSWORD)
    press(phone, "Sign in")
    press(phone, "Set up a phone")
    press(phone, "Turn on, and send a test")
    expect(phone.get_by_role("link", name="Next")).to_be_visible()
    assert len(ntfy.heard) == 1
    phone.goto(f"{url}/settings/notifications")
    expect(phone.get_by_text("the uploader is not running")).to_contain_text("unplug the box")
    phone.goto(url)
    assert "/setup" not in phone.url


def test_a_phone_in_britain_is_offered_miles(box):
    client = box.claimed()
    client.set_cookie("edge_zone", "Europe/London")
    page = client.get("/setup/vehicle").text
    assert '"mph" selected' in page and '"GB" selected' in page
    form = {"name": "Van", "web.units": "mph", "country": "GB"}
    assert client.post("/setup/vehicle", data=form).status_code == 303
    assert 'data-units="mph"' in client.get("/").text
    assert owner.name(box.pi.root) == "raspberrypi"  # the name by which the owner found it


def test_the_language_tells_the_country_only_where_the_zone_does_not():
    assert countries.guess("Europe/Oslo", ["en-US"]) == "NO"
    assert countries.guess("Asia/Calcutta", ["hi", "en-IN"]) == "IN"
    assert countries.guess("UTC", ["es-419"]) is None
