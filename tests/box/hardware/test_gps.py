"""The GPS driver against a receiver on a real pseudo-terminal, and its faults from the field."""

import errno
import math
import os
import random
from unittest.mock import Mock

import numpy as np
import pytest

from edge.box.hardware.gps import Gps
from edge.box.hardware.gps_sources import BAUDS
from edge.box.hardware.serial_ports import SerialLine
from edge.config.devices import GpsSettings
from edge.core.nmea import GPS_ERA_S
from edge.simulation.rig import Rig
from tests.box.helpers import START_UTC_S, cruise, poll_gps

DRIVE = cruise(90).samples
UBX_FRAME = b"\xb5\x62\x01\x07\x08\x00$\r\n*\xff\x00$G\x12\x34"


@pytest.fixture
def rig():
    with Rig([DRIVE]) as rig:
        yield rig


@pytest.fixture
def gps(rig):
    gps = Gps(GpsSettings(), rig.host)
    yield gps
    gps.close()


def assert_true_to_the_drive(fixes, at_least):
    assert len(fixes) >= at_least
    for fix in fixes:
        truth = min(DRIVE.fixes, key=lambda true: abs(true.time_s - fix.time_s))
        assert fix.time_s == pytest.approx(truth.time_s, abs=0.11)
        assert fix[1:3] == pytest.approx(truth[1:3], abs=1e-7)
        assert fix[3:5] == pytest.approx(truth[3:5], abs=0.01)
        assert math.isnan(fix.utc_s) or fix.utc_s == pytest.approx(truth.utc_s, abs=0.001)


def test_fixes_arrive_with_their_time_position_and_speed(rig, gps):
    fixes = poll_gps(rig, gps, 10.2)
    assert_true_to_the_drive(fixes, at_least=10)
    assert (gps.health.state, gps.has_fix, gps.satellites) == ("ok", True, 9)
    assert gps.health.detail == "/dev/serial0 at 9600 baud"


def test_utc_is_unknown_until_three_fixes_agree(rig, gps):
    fixes = poll_gps(rig, gps, 6)
    assert [math.isnan(fix.utc_s) for fix in fixes[:4]] == [True, True, False, False]
    assert gps.utc_offset_s == pytest.approx(START_UTC_S - 0.6, abs=0.1)


def test_a_date_from_before_the_week_rollover_is_moved_to_this_era(rig, gps):
    rig.receiver.clock_error_s = -GPS_ERA_S
    fixes = poll_gps(rig, gps, 6)
    assert_true_to_the_drive(fixes, at_least=5)
    assert fixes[-1].utc_s > START_UTC_S


@pytest.mark.parametrize("step_s", [-86_400 * 300, -3, 3, 86_400 * 300])
def test_a_step_of_the_receivers_clock_moves_no_fix(rig, gps, step_s):
    fixes = poll_gps(rig, gps, 5)
    rig.receiver.clock_error_s = step_s
    stepped = poll_gps(rig, gps, 2)
    assert all(math.isnan(fix.utc_s) for fix in stepped)
    assert_true_to_the_drive(fixes + stepped, at_least=7)


def test_a_pi_5_is_read_on_the_header_and_not_on_the_debug_connector(rig):
    (rig.root / "proc/device-tree").mkdir(parents=True)
    (rig.root / "proc/device-tree/compatible").write_bytes(b"raspberrypi,5-model-b\0brcm,bcm2712\0")
    rig.receiver.unplug()
    (rig.root / "dev/ttyAMA10").touch()
    (rig.root / "dev/serial0").symlink_to("ttyAMA10")
    gps = Gps(GpsSettings(), rig.host)
    poll_gps(rig, gps, 1)
    assert gps.health.state == "failed" and "uart0-pi5" in gps.health.detail
    rig.receiver.link = rig.root / "dev/ttyAMA0"
    rig.receiver.plug()
    assert_true_to_the_drive(poll_gps(rig, gps, 6), at_least=3)
    gps.close()


def test_lines_damaged_by_a_second_reader_are_dropped_and_the_console_is_named(rig, gps):
    rng = random.Random(1)

    def steal(data):
        start = rng.randrange(200)
        return data[:start] + data[start + rng.randrange(1, 12) :]

    rig.receiver.wire = steal
    fixes = poll_gps(rig, gps, 60)
    assert_true_to_the_drive([fix for fix in fixes if not math.isnan(fix.speed_mps)], at_least=25)
    assert gps.damaged > 10
    assert gps.health.state == "warning" and "console" in gps.health.detail


def test_a_cold_start_and_a_tunnel_give_no_fix_and_are_no_fault(rig, gps):
    for _ in range(2):
        rig.receiver.sees_sky = False
        assert poll_gps(rig, gps, 30) == []
        assert (gps.health.state, gps.has_fix, gps.satellites) == ("waiting", False, 0)
        rig.receiver.sees_sky = True
        assert_true_to_the_drive(poll_gps(rig, gps, 3), at_least=3)


def test_binary_between_the_sentences_does_no_harm(rig, gps):
    rig.receiver.wire = lambda data: b"\xff" + data.replace(b"\r\n", UBX_FRAME + b"$GNRMC,12")
    assert_true_to_the_drive(poll_gps(rig, gps, 10.2), at_least=10)


def test_a_binary_only_receiver_is_called_one(rig, gps):
    rig.receiver.wire = lambda data: UBX_FRAME * 5
    assert poll_gps(rig, gps, 30) == []
    assert gps.health.state == "failed" and "binary" in gps.health.detail


@pytest.mark.parametrize("baud", BAUDS)
def test_the_baud_is_found_by_listening_alone(rig, gps, baud):
    rig.receiver.baud = baud
    states = set()
    for _ in range(17):
        poll_gps(rig, gps, 1)
        states.add(gps.health.state)
    assert_true_to_the_drive(poll_gps(rig, gps, 3), at_least=3)
    assert f"{baud} baud" in gps.health.detail and "failed" not in states
    assert rig.receiver.received() == b""


def test_a_wrong_baud_in_the_settings_is_named(rig):
    gps = Gps(GpsSettings(baud=4800), rig.host)
    assert poll_gps(rig, gps, 6) == []
    assert gps.health.state == "failed" and "no NMEA at 4800 baud" in gps.health.detail
    gps.close()


def test_a_fast_receiver_is_read_in_chunks(monkeypatch):
    with Rig([cruise(12, gps_hz=10).samples]) as rig:
        rig.receiver.baud = 115200
        gps, reads, read = Gps(GpsSettings(baud=115200), rig.host), [], os.read
        poll_gps(rig, gps, 1)
        monkeypatch.setattr(os, "read", lambda *arguments: reads.append(1) or read(*arguments))
        assert len(poll_gps(rig, gps, 10)) >= 99
        assert len(reads) <= 3 * 100
        gps.close()


def test_of_a_backlog_only_the_newest_fix_counts(rig, gps):
    poll_gps(rig, gps, 5)
    rig.receiver.is_holding_back = True
    assert poll_gps(rig, gps, 10) == []
    rig.receiver.is_holding_back = False
    fixes = poll_gps(rig, gps, 1)
    assert len(fixes) == 1
    assert_true_to_the_drive(fixes, at_least=1)


def test_fixes_that_waited_for_a_busy_daemon_keep_their_spacing(rig, gps):
    poll_gps(rig, gps, 5)
    since_s = rig.clock.now()
    rig.clock.sleep(8)
    fixes = gps.poll(since_s)
    assert_true_to_the_drive(fixes, at_least=8)
    assert np.diff([fix.time_s for fix in fixes]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("fails", [False, True])
def test_fetched_fixes_keep_their_times_until_they_are_polled(rig, gps, monkeypatch, fails):
    poll_gps(rig, gps, 5)
    for step in range(200):  # for longer than a silent receiver is waited for
        since_s = rig.clock.now()
        rig.clock.sleep(0.1)
        if fails and step == 195:
            monkeypatch.setattr(SerialLine, "read", Mock(side_effect=OSError(errno.EIO, "broken")))
        gps.fetch(since_s)
    assert_true_to_the_drive(gps.poll(since_s), at_least=19)
    assert gps.health.state == ("failed" if fails else "ok")


def test_fixes_that_stay_behind_are_not_used_and_the_port_starts_afresh(rig, gps):
    poll_gps(rig, gps, 5)
    line = [b""] * 5
    rig.receiver.wire = lambda data: line.append(data) or line.pop(0)
    assert poll_gps(rig, gps, 19) == []
    assert gps.health.state == "failed" and "behind" in gps.health.detail
    rig.receiver.wire = lambda data: data
    assert_true_to_the_drive(poll_gps(rig, gps, 6), at_least=2)


def test_a_loose_wire_is_noticed_by_its_silence_and_mends(rig, gps):
    rig.receiver.baud = 38400
    poll_gps(rig, gps, 8)
    rig.receiver.wire = lambda data: b""
    poll_gps(rig, gps, 40)
    assert gps.health.state == "failed" and "pin 10" in gps.health.detail
    rig.receiver.wire = lambda data: data
    assert_true_to_the_drive(poll_gps(rig, gps, 20), at_least=3)
    assert gps.health.state == "ok"


def test_a_receiver_that_is_unplugged_comes_back(rig, gps):
    poll_gps(rig, gps, 3)
    rig.receiver.unplug()
    poll_gps(rig, gps, 15)
    assert gps.health.state == "failed"
    rig.receiver.plug()
    assert_true_to_the_drive(poll_gps(rig, gps, 6), at_least=3)


def test_a_port_in_use_is_not_shared(rig, gps):
    poll_gps(rig, gps, 1)
    second = Gps(GpsSettings(), rig.host)
    second.poll()
    assert second.health.state == "failed" and "another program" in second.health.detail


def test_a_port_that_is_no_terminal_is_a_fault(rig):
    (rig.root / "dev/notes").touch()
    gps = Gps(GpsSettings(port="/dev/notes"), rig.host)
    poll_gps(rig, gps, 1)
    assert gps.health.state == "failed" and "gps.port" in gps.health.detail
