"""Week and Trends claim only what the trips bear out."""

import re

import pytest
from playwright.sync_api import expect

from edge.store.database import writing
from tests.web.test_coaching import coaching, event, speeding
from tests.web.trips import add_full_trip, add_reports, add_trip, change_seconds, text_of

LAST_WEEK = "2026-05-26 08:00"


def worst_link(phone):
    return phone.locator("p", has_text="It was at its worst").get_by_role("link")


def score_change(phone):
    return phone.locator(".facts div", has_text="Score change").locator("dd")


def test_the_worst_is_the_lowest_trips_longest_stretch_without_a_beep(phone, serve, database):
    add_full_trip(database, score_attention=78)
    add_full_trip(database, when="2026-06-02 08:00", score_attention=23)
    change_seconds(database, 10, 90, "style = 'inattentive'")  # longer than that from 250 s
    with writing(database) as db:
        db.execute("DELETE FROM alerts WHERE trip_id = 2")
    phone.goto(serve() + "/week")
    worst_link(phone).tap()
    expect(phone).to_have_url(re.compile(r"/trips/2#t=51\.0$"))
    expect(phone.locator(".readout")).to_contain_text("inattentive")


def test_the_worst_speeding_is_the_longer_and_worse_spell(phone, serve, database):
    add_reports(database, add_trip(database, score_speed=98), speeding(5, 90, 50))
    short, long = speeding(10, 76, 50), speeding(100, 133, 90)
    spells = short._replace(duration_s=80), long._replace(duration_s=474)
    add_reports(database, add_trip(database, score_speed=25), *spells)
    phone.goto(serve() + "/week")
    expect(worst_link(phone)).to_have_attribute("href", "/trips/2#t=100.0")


def test_speeding_in_no_spell_leads_to_the_second_furthest_over(client, database):
    add_full_trip(database, score_speed=60)
    change_seconds(database, 20, 30, "limit_kmh = 60, limit_source = 'tagged'")
    change_seconds(database, 76, 77, "limit_kmh = 50, limit_source = 'tagged'")
    assert 'worst on <a href="/trips/1#t=77.0"' in client.get("/week").text


def test_a_summary_alone_leads_to_its_trip_and_a_knock_is_not_the_worst(client, database):
    add_trip(database, score_braking=60)
    assert 'worst on <a href="/trips/1">' in client.get("/week").text
    knock = event(30, "impact", severity="knock")
    add_reports(database, 1, event(10), event(29, peak_g=0.9), knock)
    assert 'worst on <a href="/trips/1#t=10.0"' in client.get("/week").text


def drove(database, driver, km, score, when="2026-06-01 08:00", **columns):
    add_trip(database, when, km, driver=driver, score=score, score_acceleration=score, **columns)


def test_no_claim_is_made_because_the_worse_driver_stayed_at_home(phone, serve, database):
    drove(database, "A", 50, 90, LAST_WEEK)
    drove(database, "B", 50, 40, LAST_WEEK)
    drove(database, "A", 50, 90)
    phone.goto(serve() + "/week")
    expect(phone.locator(".coaching")).to_contain_text("Nothing is clearly better")
    expect(score_change(phone)).to_have_text(re.compile("^0on the week before, driver for driver"))


def test_no_claim_rests_on_two_kilometres(phone, serve, database):
    drove(database, "A", 50, 60, LAST_WEEK)
    drove(database, "A", 2, 100)
    phone.goto(serve() + "/week")
    expect(phone.locator(".coaching")).to_contain_text("The two weeks cannot be compared")
    expect(score_change(phone)).to_contain_text("unknown")
    expect(phone.locator("main")).not_to_contain_text("+40")


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [
        ([("A", 30, 90), ("B", 300, 40)], [("A", 300, 90), ("B", 30, 40)], "0"),
        ([("A", 50, 90)], [("A", 50, 90), ("B", 50, 40)], "0"),
        ([("A", 50, 60)], [("A", 50, 90), ("B", 500, 40)], "unknown"),
        ([("A", 50, 60)], [("B", 50, 90)], "unknown"),
        ([("A", 5, 90), (None, 50, 40)], [("A", 5, 90), (None, 50, 90)], "unknown"),
        ([("A", 2, 60)], [("A", 50, 90)], "unknown"),
        ([(None, 50, 60)], [(None, 50, 90)], "+30"),
        ([("A", 30, 80), ("B", 300, 40)], [("a", 50, 90), ("B", 50, 60)], "+15"),
        ([("A", 50, 90)], [("A", 15, 80), ("A", 15, 60)], "-20"),
    ],
)
def test_each_driver_is_held_against_their_own_week_before(client, database, before, now, change):
    for trip in before:
        drove(database, *trip, LAST_WEEK)
    for trip in now:
        drove(database, *trip)
    assert f"Score change {change} on the week before" in text_of(client.get("/week"))
    assert ("got better" in coaching(client)) == change.startswith("+")


def test_a_vehicle_does_not_get_better_by_changing_hands(client, database):
    drove(database, "A", 50, 90, LAST_WEEK, box="van1")
    drove(database, "B", 50, 40, LAST_WEEK, box="van2")
    drove(database, "A", 50, 95, box="van2")
    text = text_of(client.get("/week"))
    assert "A 95 +5" in text and "Unnamed vehicle 2 95 unknown" in text


def test_the_rates_by_kind_add_up_to_the_total(phone, serve, database):
    add_reports(database, add_trip(database, km=10, score_speed=90), event(5), speeding(9, 70, 50))
    add_reports(database, add_trip(database, km=30), event(5))  # with no limit known
    crash = event(30, "impact", severity="crash")
    add_reports(database, add_trip(database, km=10, score=None), event(5), crash)
    url = serve()
    for path in ("/week", "/trends"):
        phone.goto(url + path)
        rates = phone.locator(".parts.events .kmh").all_inner_texts()
        assert rates == ["6.0", "0.0", "0.0", "0.0", "2.0", "2.0"]
        assert re.search(r"10\.0 (events )?per 100 km", text_of(phone.content()))


def test_a_rate_says_when_it_leaves_trips_out(client, database):
    add_reports(database, add_trip(database, km=10), event(5))
    assert "Events 1 10.0 per 100 km Beeps" in text_of(client.get("/week"))
    add_trip(database, km=10, score=None)
    assert "Events 1 10.0 per 100 km of scored trips" in text_of(client.get("/week"))
