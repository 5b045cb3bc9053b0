import pytest
from playwright.sync_api import expect

from edge.core import reasons
from edge.store.database import writing
from edge.store.logbook_edits import save_place
from tests.web.trips import BRAKE, NAN, START_S, add_full_trip, add_reports, add_trip, text_of

METRE_DEG = 1 / 111_195


def event(into_trip_s, kind="harsh_brake", north_m=0, **values):
    lat_deg = 47 + north_m * METRE_DEG
    return BRAKE._replace(time_s=START_S + into_trip_s, kind=kind, lat_deg=lat_deg, **values)


def speeding(into_trip_s, top_kmh, limit_kmh):
    speeds = (reasons.speed(kmh / 3.6) for kmh in (top_kmh, limit_kmh))
    why = reasons.because("up to ", next(speeds), " against ", next(speeds))
    return event(into_trip_s, "overspeed", peak_g=NAN, reason=why.text, reason_parts=why.parts)


def coaching(client, query=""):
    html = client.get(f"/week{query}").text
    return text_of(html[html.index('<section class="card coaching">') :].partition("</section>")[0])


def test_the_week_opens_with_coaching_that_leads_to_each_second(phone, serve, database):
    add_full_trip(database, when="2026-05-26 08:00", km=30, score_braking=60, score_cornering=70)
    add_full_trip(database, km=30, score_braking=88, score_cornering=71)
    add_reports(database, 2, event(123.4, "harsh_corner", peak_g=0.7, reason="turned at 0.70 g"))
    phone.goto(serve() + "/week")
    card = phone.locator(".card:not(details)").first
    expect(card).to_contain_text("Braking got better: it scores 88, up from 60")
    expect(card).to_contain_text("Cornering, which scores 71. Slow down before a bend")
    expect(card.locator("ol li")).to_contain_text(["Harsh corner", "Harsh braking", "Inattentive"])
    card.locator("p", has_text="It was at its worst on Mon 1 Jun").get_by_role("link").tap()
    expect(phone.locator(".chosen")).to_contain_text("Turned at 0.70 g")
    expect(phone.locator(".readout")).to_contain_text("10:02:03")
    expect(phone.locator(".map")).to_be_in_viewport(ratio=1)


def test_the_worst_moments_are_ranked_across_kinds(client, database):
    add_trip(database)
    mild, wild = speeding(10, 135, 130), speeding(20, 90, 50)
    corner = event(30, "harsh_corner", peak_g=0.5, reason="turned")
    add_reports(database, 1, mild, wild, corner, event(40), event(50, peak_g=0.3, reason="gentle"))
    text = coaching(client)
    assert text.index("Up to 90") < text.index("Braked at 0.50") < text.index("Turned")
    assert "Up to 135" not in text and "Gentle" not in text


def test_a_long_spell_ranks_above_a_short_one(client, database):
    add_trip(database)
    short, long = speeding(10, 66, 50), speeding(90, 64, 50)
    add_reports(database, 1, short._replace(duration_s=6), long._replace(duration_s=300))
    text = coaching(client)
    assert text.index("Up to 64") < text.index("Up to 66")


@pytest.mark.parametrize(("acceleration", "part"), [(85, "Speed"), (50, "Acceleration")])
def test_speeding_far_over_comes_first_unless_a_part_fails(client, database, acceleration, part):
    add_trip(database, score_speed=97, score_acceleration=acceleration)
    add_reports(database, 1, speeding(20, 69, 40)._replace(severity="far_over"))
    assert f"One thing to work on {part}" in coaching(client)


def test_a_crash_is_told_of_and_counted_but_not_coached(phone, serve, database):
    add_trip(database, km=50)
    crash = event(30, "impact", peak_g=9, severity="serious", reason="a crash")
    to_avoid_it = event(28, peak_g=0.9, reason="stood on the brake")
    add_reports(database, add_trip(database, km=50, score=None), event(10), to_avoid_it, crash)
    phone.goto(serve() + "/week")
    expect(phone.locator(".notice")).to_contain_text("Serious crash on Mon 1 Jun 2026, 10:00:30")
    expect(phone.locator(".coaching ol li")).to_contain_text(["Braked at 0.50 g"])
    expect(phone.locator(".coaching ol li")).to_have_count(1)
    assert "Impact 1.0" in text_of(phone.content())


def test_two_places_on_one_street_are_told_apart(client, database):
    for _ in range(3):
        spots = (event(at_s, north_m=at_s * 20, address="Mill Lane") for at_s in (5, 50))
        add_reports(database, add_trip(database), *spots)
    assert coaching(client).count("at another part of Mill Lane") == 1


@pytest.mark.parametrize(
    ("days", "apart_m", "kinds", "is_found"),
    [
        (("05-12", "05-20", "06-01"), 25, ["harsh_brake"] * 3, True),
        (("05-12", "05-20", "06-01"), 200, ["harsh_brake"] * 3, False),
        (("05-12", "05-20", "06-01"), 0, ["harsh_brake", "swerve", "harsh_brake"], False),
        (("05-12", "05-20", "05-27"), 0, ["harsh_brake"] * 3, False),  # it has stopped
        (("05-01", "05-20", "06-01"), 0, ["harsh_brake"] * 3, False),  # the first is too long ago
    ],
)
def test_a_place_counts_if_the_same_thing_keeps_happening_there(
    client, database, days, apart_m, kinds, is_found
):
    add_trip(database)
    for number, (day, kind) in enumerate(zip(days, kinds, strict=True)):
        trip_id = add_trip(database, f"2026-{day} 09:00")
        add_reports(database, trip_id, event(5, kind, north_m=number * apart_m))
    assert ("Harsh braking 3 times on 3 trips" in coaching(client)) == is_found


def test_coaching_invents_nothing_and_keeps_to_the_chosen_driver(client, database):
    add_trip(database, "2026-05-26 08:00", km=30, driver="A", score_braking=97)
    add_trip(database, km=30, driver="A", score_braking=99)
    add_reports(database, add_trip(database, driver="B", score_braking=40), event(5))
    text = coaching(client, "?driver=A")
    for words in ("Nothing is clearly better", "Nothing: every part", "None were", "Nowhere"):
        assert words in text
    text = coaching(client, "?driver=B")
    assert "That needs scored trips" in text and "Braking , which scores 40" in text


def test_scores_by_another_formula_show_no_improvement(client, database):
    add_trip(database, "2026-05-26 08:00", km=30, score_braking=60, score_version=1)
    add_trip(database, km=30, score_braking=90)
    assert "cannot be compared: some trips were scored by another" in coaching(client)


def test_a_place_goes_by_its_name_and_private_trips_show_none(client, database):
    for _ in range(3):
        add_reports(database, add_trip(database), event(5, address="Mill Lane, Upton"))
    assert "on 3 trips, at Mill Lane, Upton" in coaching(client)
    with writing(database) as db:
        save_place(db, "Depot", (47, 2), None)
    assert "on 3 trips, at Depot" in coaching(client)
    with writing(database) as db:
        db.execute("UPDATE trips SET purpose = 'private', route_hidden = 1")
    assert "Nowhere" in coaching(client) and "Mill" not in coaching(client)
