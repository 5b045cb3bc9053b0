"""When the unchanged daemon asks the car, and above all when it does not."""

import dataclasses
import functools
import re
from contextlib import contextmanager

import numpy as np
import pytest

from edge.box import doctor
from edge.box.daemon import in_use
from edge.box.doctor import self_test_report
from edge.box.hardware.serial_ports import usb_ports
from edge.box.status import Part
from edge.cli.main import main
from edge.config.devices import ObdSettings
from edge.core.samples import NO_IMU
from edge.simulation.receiver import FakeReceiver
from edge.simulation.usb import add_serial_ports
from edge.simulation.vehicle import Stretch, drive
from tests.box.box import BRAKE_AT_S, hard_brake, installed_box
from tests.box.car import with_car
from tests.box.helpers import SENSORS, START_UTC_S, cruise, heard

OUT_AND_STOP = [Stretch(10), Stretch(10, 1.5), Stretch(15), Stretch(10, -1.5)]
SETS_OFF_S, STOPS_S = 10, 45


def driven(script):
    return drive(script, SENSORS, start_utc_s=START_UTC_S)


@functools.cache
def delivery():
    return driven([*OUT_AND_STOP, Stretch(30, door=True), Stretch(10, 1.5), Stretch(5)])


@contextmanager
def fitted(samples, db):
    with installed_box([samples], db, started=False) as box:
        box.fake = box.rig.fit_adapter()
        box.start()
        yield box


def asked_s(box, command=None):
    return [time_s for time_s, each in box.fake.commands if command in (None, each)]


def longest_pause_s(box, from_s, to_s):
    return np.diff([from_s, *(s for s in asked_s(box, "010D") if from_s < s < to_s), to_s]).max()


@pytest.mark.parametrize("sensors", ["both", "no fix", "no imu"])
def test_it_asks_from_setting_off_and_on_through_idling_at_a_delivery(db, sensors):
    samples = with_car(delivery())
    lacking = {"both": {}, "no fix": {"fixes": []}, "no imu": {"imu": NO_IMU}}[sensors]
    with fitted(samples._replace(**lacking), db) as box:
        box.run_until(89)
        assert asked_s(box)[0] > SETS_OFF_S + 2 and asked_s(box, "010D")[0] < SETS_OFF_S + 12
        assert longest_pause_s(box, SETS_OFF_S + 12, 89) < 1
        assert box.status.parts["obd"].state == "ok"
        assert box.status.counts["obd_readings"] > 300


@pytest.mark.parametrize("ignition", ["on", "off"])
def test_a_stopped_engine_ends_the_asking_before_the_car_is_locked(db, ignition):
    samples = with_car(delivery(), rpm=lambda time_s: 0.0 if STOPS_S < time_s < 75 else 900.0)
    with fitted(samples, db) as box:
        box.run_until(STOPS_S + 1)
        box.fake.has_ignition = ignition == "on"
        box.run_until(75)
        assert asked_s(box)[-1] < STOPS_S + {"on": 11, "off": 5}[ignition]
        box.fake.has_ignition = True
        box.run_until(89)
        assert longest_pause_s(box, 84, 89) < 1


def test_a_car_that_seems_to_drive_on_cannot_keep_the_asking_alive(db, monkeypatch):
    monkeypatch.setattr(in_use, "LONGEST_WAIT_S", 20)
    samples = with_car(driven([*OUT_AND_STOP, Stretch(45)]))
    stuck = [reading._replace(car_speed_mps=15.0) for reading in samples.car]
    with fitted(samples._replace(car=stuck), db) as box:
        box.run_until(89)
        assert STOPS_S < asked_s(box)[-1] < STOPS_S + 22


def test_a_tunnel_does_not_end_it(db, monkeypatch):
    monkeypatch.setattr(in_use, "LONGEST_WAIT_S", 20)
    samples = with_car(driven([Stretch(3), Stretch(12, 1.5), Stretch(60)]))
    with fitted(samples._replace(fixes=samples.fixes[:20]), db) as box:
        box.run_until(74)
        assert longest_pause_s(box, 20, 74) < 1


def test_a_parked_vehicle_is_never_asked_whatever_its_doors_and_its_gps_do(db):
    samples, rng = with_car(driven([Stretch(15, door=True)] * 4)), np.random.default_rng(1)
    wandering = [fix._replace(speed_mps=rng.uniform(0, 9)) for fix in samples.fixes]
    with fitted(samples._replace(fixes=wandering), db) as box:
        box.finish()
        assert box.fake.commands == []


@pytest.mark.parametrize("sees_sky", [True, False])
def test_a_car_on_a_ferry_is_never_asked(db, sees_sky):
    crossing = [Stretch(5), Stretch(60, 0.15), Stretch(40, weave_mps2=0.6, weave_period_s=10)]
    ferry = driven([dataclasses.replace(each, shaking=0.15) for each in crossing])
    with fitted(with_car(ferry), db) as box:
        box.rig.receiver.sees_sky = sees_sky
        box.finish()
        assert box.fake.commands == []


def test_a_car_that_was_lifted_onto_a_tow_truck_is_never_asked(db):
    script = [
        Stretch(65),
        Stretch(20, slope=0.1),
        Stretch(10, 1, slope=0.1),
        Stretch(10, slope=0.1),
    ]
    with fitted(with_car(driven(script)), db) as box:
        box.run_until(104)
        assert box.fake.commands == []
        assert "tow" in box.status.parts["obd"].detail


def test_an_adapter_that_hangs_costs_no_sample_and_delays_no_beep(db, tmp_path):
    samples = with_car(hard_brake())._replace(car=[])
    with installed_box([samples], tmp_path / "without.db") as box:
        box.run_until(BRAKE_AT_S + 5)
        beeps, counts = heard(box.rig.pin), box.status.counts
    with fitted(samples, db) as box:
        box.run_until(10)
        box.fake.is_hung = True
        box.run_until(BRAKE_AT_S + 5)
        assert box.status.parts["obd"].state == "failed"
        assert [beep for beep in heard(box.rig.pin) if beep[1] != "fault"] == beeps
        assert "harsh_brake" in box.beeps and box.status.counts == counts


def test_the_search_for_a_gps_leaves_the_adapter_alone(db):
    with installed_box([cruise(40).samples], db, started=False) as box:
        box.rig.receiver.unplug()
        box.rig.fit_adapter()
        box.start()
        for time_s in range(30):
            box.run_until(time_s)
            assert "USB9" not in box.daemon.gps.health.detail


@pytest.mark.parametrize("usb_id", ["1a86:7523", "1546:01a8"])
@pytest.mark.parametrize("when", ["at the start", "while it runs"])
def test_the_gpss_port_picked_by_mistake_is_not_written_to_and_still_gives_fixes(db, usb_id, when):
    with installed_box([cruise(40).samples], db, started=False) as box:
        rig = box.rig
        rig.receiver.close()
        add_serial_ports(rig.root, usb_id, "ttyUSB0")
        gps = FakeReceiver(rig.clock, rig.playback, rig.root / "dev/ttyUSB0")
        picked = dataclasses.replace(
            rig.config, obd=ObdSettings(usb_ports(rig.host)[0].lasting_name)
        )
        if when == "at the start":
            rig.config = picked
        box.start()
        box.run_until(10)
        box.daemon._settings.close()
        box.daemon._settings.config = picked
        box.run_until(30)
        assert gps.received() == b""
        assert box.status.has_fix and box.status.counts["gps_fixes"] >= 20
        part = box.status.parts["obd"]
        assert part.state == "warning" and "GPS" in part.detail
        assert "fault" not in box.beeps
        gps.close()


def test_the_doctor_finds_the_adapter_without_writing_to_it(db):
    with installed_box([cruise(40).samples], db, started=False) as box:
        fake = box.rig.fit_adapter()
        assert doctor.devices.probe(box.rig.config, box.rig.host).others["obd"].state == "waiting"
        assert fake.commands == []
        fake.unplug()
        assert (
            "unplugged" in doctor.devices.probe(box.rig.config, box.rig.host).others["obd"].detail
        )


def test_the_status_the_doctor_and_the_self_test_know_the_adapter_and_the_cars_code(db, capsys):
    with fitted(with_car(cruise(60)), db) as box:
        box.fake.codes = ["P0420"]
        box.run_until(1)
        first = box.status
        box.run_until(45)
        assert main(["status", "--db", str(db)]) == 0
        shown = capsys.readouterr().out
        assert re.search("obd +ok: the car answers", shown)
        assert re.search("vehicle +warning: it reports fault code P0420", shown)
        findings = doctor.examine_quietly(box.rig.config, box.rig.host)
        assert findings["obd"].state == "ok"
        assert findings["vehicle"] == Part("warning", "it reports fault code P0420")
        assert self_test_report._car_readings([first, box.status]).state == "ok"
        assert self_test_report._car_readings([box.status, box.status]).state == "failed"
