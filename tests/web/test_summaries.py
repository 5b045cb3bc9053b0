import json
import re

from edge.store.database import writing
from tests.web.trips import MARKUP, add_trip, text_of, utc_s


def weekly_series(page):
    return [json.loads(text) for text in re.findall(r'application/json">(.*?)</script>', page.text)]


def test_scores_and_rates_are_weighted_by_distance(client, database):
    add_trip(database, km=10, score=50, driver="driver A", event_count=3, alert_count=1)
    add_trip(database, km=40, score=100, driver="driver A", event_count=1)
    add_trip(database, km=25, score=70, driver="driver B", box="box2", power_lost_count=1)
    text = text_of(client.get("/compare"))
    assert "driver A 90 8.0 2.0 50.0 km 10 min 2 0" in text
    assert "driver B 70 0.0 0.0 25.0 km 5 min 1 1" in text
    assert "Unnamed vehicle 1 90 8.0" in text
    assert '<span class="mph">12.9</span>' in client.get("/compare").text  # per 100 miles


def test_trips_that_could_not_be_judged_do_not_change_a_rate(client, database):
    add_trip(database, km=10, driver="A", event_count=1)
    add_trip(database, km=90, driver="A", score=None)
    add_trip(database, km=None, driver="A", score=None, event_count=5)
    add_trip(database, km=5, score=None)
    text = text_of(client.get("/compare"))
    assert "A 80 10.0 0.0 100 km" in text
    assert "No driver unknown unknown unknown 5.0 km" in text
    assert "Over the limit unknown" in text_of(client.get("/trends"))  # no limit was set


def test_scores_of_an_earlier_release_are_not_mixed_in_silently(client, database):
    add_trip(database, driver="A")
    assert "another release" not in text_of(client.get("/trends"))
    add_trip(database, driver="B", score_version=1)
    for path in ("/trends", "/compare", "/week"):
        assert "1 trip here was scored by another release" in text_of(client.get(path))


def test_trends_follow_each_driver_week_by_week(client, database):
    add_trip(database, "2026-05-18 09:00", km=50, score=60, driver="A", event_count=10)
    add_trip(database, "2026-06-01 09:00", km=50, score=90, driver="A", event_count=1)
    add_trip(database, "2026-06-03 09:00", km=50, score=70, driver="B", event_count=3)
    add_trip(database, "2026-01-07 09:00", score=10, driver="A")
    add_trip(database, None, score=10, driver="A")
    everyone, a, b = weekly_series(client.get("/trends"))
    assert a["week"][-3:] == ["18 May", "25 May", "1 Jun"]
    assert a["score"] == [None] * 9 + [60, None, 90]
    assert a["event_per_100_km"][-3:] == [20, None, 2]
    assert (b["score"][-1], everyone["score"][-1], everyone["event_per_100_km"][-1]) == (70, 80, 4)
    (longer,) = weekly_series(client.get("/trends?weeks=26&driver=A"))
    assert [score for score in longer["score"] if score] == [10, 60, 90]


def test_a_week_begins_at_local_midnight_when_the_clocks_change(client, database):
    add_trip(
        database, "2026-03-29 21:59", score=10
    )  # Sunday 23:59, on the first day of summer time
    add_trip(database, "2026-03-29 22:01", score=90)
    client.set_cookie("edge_zone", "Europe/Paris")
    assert weekly_series(client.get("/trends"))[0]["score"][-2:] == [10, 90]


def test_a_driver_between_two_extremes_is_not_only_called_normal(client, database):
    for km, propensity in ((45, "aggressive"), (15, "normal"), (40, "conservative")):
        add_trip(database, km=km, driver="A", propensity=propensity)
    words = text_of(client.get("/trends"))
    assert "Normal on 15% of 100 km" in words and "aggressive on 45%, conservative on 40%" in words


def test_the_usual_propensity_is_that_of_the_dates_shown(client, database):
    add_trip(database, "2025-01-01 09:00", km=75, driver="A", propensity="aggressive")
    add_trip(database, km=25, driver="A", propensity="conservative")
    assert "Usual propensity Conservative on 100% of 25.0 km" in text_of(client.get("/trends"))
    assert "Aggressive" in text_of(client.get("/compare"))
    for path in ("/week", "/compare?from=2026-01-01"):
        text = text_of(client.get(path))
        assert "Conservative" in text and "Aggressive" not in text


def test_the_weekly_report_compares_with_the_week_before(client, database):
    add_trip(database, "2026-05-31 23:00", km=30, score=70, driver="A")
    add_trip(database, "2026-06-01 01:00", km=30, score=82, driver="A", alert_count=2)
    add_trip(database, "2026-06-07 23:00", km=20, score=50, driver="B", impact_count=1)
    text = text_of(client.get("/week"))
    assert "Mon 1 Jun 2026 to Sun 7 Jun 2026" in text
    assert "Trips 2 Distance 50.0 km Time 10 min Score change +12" in text
    assert "A 82 +12" in text and "B 50 unknown" in text
    assert "Tue 2 Jun 2026 No trips" in text
    assert re.search("Sun 7 Jun 2026, 23:00 50 Impact B .* 82 2 beeps A", text)
    assert "Trips 1 " in text_of(client.get("/week?of=2026-05-27"))
    assert "No trips in this week" in text_of(client.get("/week?of=2020-01-01"))


def test_vehicles_are_named(client, database):
    add_trip(database, box="box1")
    add_trip(database, box="box2")
    page = client.post("/compare", data={"name:box2": "van 2"}, follow_redirects=True)
    assert "van 2 80" in text_of(page)
    assert "1 trip ·" in text_of(client.get("/?vehicle=van 2"))
    client.post("/compare", data={"name:made up": "van 3"})
    assert "van 3" not in client.get("/compare").text


def test_the_health_that_a_box_sent_is_shown(client, database):
    add_trip(database)
    assert "Boxes" not in text_of(client.get("/compare"))
    parts = [{"name": "imu", "state": "ok"}, {"name": "gps", "state": "failed", "detail": MARKUP}]
    report = json.dumps({"state": "failed", "parts": parts}), utc_s("2026-06-01 09:00")
    with writing(database) as db:
        db.execute("UPDATE boxes SET health = ?, seen_utc_s = ?", report)
    text = text_of(client.get("/compare"))
    assert f"Unnamed vehicle Failed Mon 1 Jun 2026, 09:00 GPS: {MARKUP}" in text
