import subprocess

import pytest
from playwright.sync_api import expect

from edge.store.database import writing
from edge.store.edits import name_vehicle
from tests.web.trips import add_full_trip, add_impact, change_seconds

# Every line that the record can have.
FULLEST = {
    "reason": "a blow of 31.0 g from the front at 72 km/h, after which the vehicle overturned",
    "severity": "serious",
    "sure": 0,
    "lat_deg": 46.02,
    "lon_deg": 2.018,
    "address": "1200 North Long Meadow Boulevard, Upper Millbrook",
    "position_estimated": True,
    "direction": "front",
    "speed_mps": 20,
    "delta_v_mps": 12,
    "overturned": True,
    "drove_on": True,
}


@pytest.fixture
def printed(phone, serve, program, tmp_path):
    def text_on(paper):
        phone.goto(serve() + "/impacts/1")
        expect(phone.locator(".impact-trace canvas")).to_be_attached()
        phone.pdf(path=tmp_path / "crash.pdf", format=paper)
        command = [program("pdftotext"), "-raw", tmp_path / "crash.pdf", "-"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return text_on


@pytest.mark.parametrize("paper", ["Letter", "A4"])
def test_the_fullest_record_is_one_sheet_with_the_vehicles_name(printed, database, paper):
    add_impact(database, add_full_trip(database, driver="driver A"), **FULLEST)
    change_seconds(database, 110, 120, "estimated = 1")
    with writing(database) as db:
        name_vehicle(db, "box1", "Blue van")
    text = printed(paper)
    assert text.count("\f") == 1
    assert "Blue van" in text and "Place" in text and "box1" not in text


def test_neither_a_private_note_nor_an_unnamed_vehicles_id_is_printed(printed, phone, database):
    add_impact(database, add_full_trip(database, note="clinic", user_purpose="private"), **FULLEST)
    text = printed("Letter")
    assert "Hidden" in text
    for secret in ("clinic", "box1", "Millbrook", "names no vehicle"):
        assert secret not in text
    expect(phone.get_by_text("This record names no vehicle")).to_be_visible()
