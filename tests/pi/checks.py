"""One box's life on the virtual Pi, in order: each check starts where the last one ended.

`make test-pi` runs it. The card comes with the first release installed, and one trip.
"""

import json
import re
import time

import pytest

from tests.pi.cards import DEBIAN, card_with_first_release
from tests.pi.machine import VirtualPi

SPEED_MPS = 20


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    card = card_with_first_release(tmp_path_factory.mktemp("pi"))
    pi = VirtualPi(DEBIAN, card)
    try:
        pi.boot()
        yield pi
    finally:
        pi.cut_power()
        card.unlink()


@pytest.fixture(scope="module")
def at_first(pi):
    """What the first release had stored."""
    pi.wait_for_status(lambda status: status["parts"]["storage"]["state"] == "ok")
    (trip,) = trips(pi)
    assert trip["distance_km"] > 0.3
    return {"trip": trip, "settings": settings(pi)}


def trips(pi):
    return json.loads(pi.run("edge trips --json"))["trips"]


def settings(pi):
    assert pi.run("grep ^vehicle /etc/edge/edge.toml") == 'vehicle = "van"'
    return pi.run("cd /etc; md5sum edge/edge.toml edge/*password hostname Net*/sys*/edge-wifi*")


def restart(pi):
    pi.cut_power()
    pi.speed_mps = 0
    pi.boot(cloud_init=True)
    assert pi.run("systemctl is-system-running --wait || systemctl --failed") == "running"
    pi.wait_for_status(lambda status: status["parts"]["storage"]["state"] == "ok")


def place_in_boot(pi):
    """Seconds from the kernel's start at which each unit's program was started."""
    units = ("edge-daemon", "cloud-init-local", "NetworkManager", "edge-serve")
    shown = pi.run(f"systemctl show --value -p InactiveExitTimestampMonotonic {' '.join(units)}")
    started_s = dict(zip(units, (int(us) / 1e6 for us in shown.split()), strict=True))
    started_s["daemon ready"] = int(pi.run("daemon ActiveEnterTimestampMonotonic")) / 1e6
    started_s["booted"] = int(pi.run("systemctl show --value -p FinishTimestampMonotonic")) / 1e6
    print("Place in the boot:", {unit: round(time_s, 1) for unit, time_s in started_s.items()})
    assert min(started_s.values()) > 0
    return started_s


def test_a_cut_in_mid_upgrade_leaves_the_old_box_working(pi, at_first):
    in_use = pi.run("readlink -f /usr/local/bin/edge")
    pi.run("/kit/checkout/install.sh >/root/install.log 2>&1 &")
    pi.wait_until(
        "grep -q 'Installing collected' /root/install.log || ! pgrep install.sh >/dev/null"
    )
    pi.run("sync; sleep 3; pgrep install.sh || ! cat /root/install.log")
    restart(pi)
    assert len(pi.run("ls /opt/edge").split()) == 2
    assert pi.run("readlink -f /usr/local/bin/edge") == in_use
    assert (trips(pi), settings(pi)) == ([at_first["trip"]], at_first["settings"])
    place_in_boot(pi)


def test_the_upgrade_keeps_trips_and_settings(pi, at_first):
    old = pi.run("ls /opt/edge").split()
    pi.run("/kit/checkout/install.sh")
    (new,) = pi.run("ls /opt/edge").split()
    assert new not in old
    assert new in pi.run("grep -m 1 -o '/opt/edge/[^/]*' /proc/$(daemon MainPID)/maps")
    pi.wait_for_status(lambda status: status["parts"]["storage"]["state"] == "ok")
    (trip,) = trips(pi)
    for key in ("uuid", "start_utc_s", "distance_km", "duration_s", "score"):
        assert trip[key] == at_first["trip"][key]
    assert settings(pi) == at_first["settings"]


def test_the_sandboxed_daemon_reads_the_uart_and_holds_the_gpio_line(pi):
    parts = pi.wait_for_status(lambda status: status["has_fix"])["parts"]
    assert parts["gps"]["detail"].startswith("/dev/serial0 at")
    assert parts["buzzer"]["state"] == "ok"
    assert "/dev/ttyAMA0" in pi.run("ls -l /proc/$(daemon MainPID)/fd")
    assert re.search(r'"edge"\s+output', pi.run("gpioinfo gpiochip0 | grep 'line  17:'"))
    process = pi.run("grep -E 'Uid|CapEff|NoNewPrivs|Seccomp:' /proc/$(daemon MainPID)/status")
    uid = pi.run("id -u edge")
    assert process.split() == [
        *("Uid:", uid, uid, uid, uid, "CapEff:", "0" * 16, "NoNewPrivs:", "1", "Seccomp:", "2")
    ]
    assert pi.run("findmnt -N $(daemon MainPID) -no VFS-OPTIONS /").startswith("ro,")


def test_the_watchdog_restarts_a_daemon_that_hangs(pi):
    hung = pi.run("daemon MainPID")
    pi.run(f"kill -STOP {hung}")
    pi.wait_until(f"[ $(daemon MainPID) != {hung} -a $(daemon SubState) = running ]")
    assert "Watchdog timeout" in pi.run("journalctl -b -u edge-daemon -o cat | tail -n 30")
    pi.wait_for_status(lambda status: status["has_fix"])
    # This QEMU has no I²C controller, which makes a real fault for the journal and the history.
    pi.wait_until("journalctl -o cat -p err _PID=$(daemon MainPID) | grep 'imu failed'")
    pi.wait_until("grep -q 'it hung' /var/lib/edge/trips.db.faults.json")


def test_a_cut_in_mid_trip_keeps_the_trip(pi, at_first):
    start_m, pi.speed_mps = pi.north_m, SPEED_MPS
    pi.wait_for_status(lambda status: status["trip_state"] == "moving")
    time.sleep(60)
    driven_m = pi.north_m - start_m
    restart(pi)
    older, trip = trips(pi)
    print(f"Drove {driven_m:.0f} m before the cut, and {trip['distance_km']} km was kept")
    assert older["uuid"] == at_first["trip"]["uuid"]
    assert 0.75 * driven_m < trip["distance_km"] * 1000 < 1.05 * driven_m


def test_the_daemon_starts_ahead_of_cloud_init_and_the_dashboard(pi):
    started_s = place_in_boot(pi)
    for unit in ("cloud-init-local", "NetworkManager", "edge-serve"):
        assert started_s["daemon ready"] <= started_s[unit]
    assert pi.run("daemon NRestarts") == "0"
    assert pi.attempt("journalctl -b -o cat | grep 'ordering cycle'") == (1, "")


def test_the_doctor_shows_the_faults_from_before_the_cut(pi):
    pi.wait_for_status(lambda status: status["has_fix"])
    found = json.loads(pi.run("runuser -u pi -- edge doctor --json 2>/dev/null; true"))
    assert [name for name, part in found.items() if part["state"] == "failed"] == ["imu"]
    assert {"imu", "daemon"} <= {fault["part"] for fault in found["history"]["faults"]}


def test_a_phone_joins_the_hotspot_and_signs_in(pi):
    pi.wait_until("box_is_on edge-hotspot")
    pi.run("phone_joins")
    assert pi.run("phone_checks_for_internet") == "192.0.2.1 302 http://10.42.0.1:8080/"
    pi.wait_until("phone curl -so /dev/null http://10.42.0.1:8080/")
    assert pi.run("phone_opens /") != "200"
    pi.run("phone_signs_in wrong-secret")
    assert pi.run("phone_opens /") != "200"
    pi.run("phone_signs_in dashboard-secret")
    assert pi.run("phone_opens /") == "200"
    assert "/trips/" in pi.run("grep -o 'href=\"[^\"]*' /run/phone/page")


def test_the_dashboard_can_write_only_the_trips_folder_and_ask_for_a_beep(pi):
    pi.run("systemctl stop edge-daemon; systemctl start edge-daemon")  # which remakes /run/edge
    pi.wait_for_status(lambda status: status["has_fix"])
    assert int(pi.run("phone_posts /settings/beep pattern=ready")) < 400
    assert pi.run("phone_opens /settings/health/findings") == "200"
    pi.run("grep 'at 9600 baud' /run/phone/page")
    assert pi.run("dashboard_may_write /var/lib/edge /run/edge /etc/edge /opt/edge").split() == [
        *("/var/lib/edge", "/run/edge")
    ]


def test_what_the_dashboard_saves_reaches_the_other_services_and_the_user(pi):
    assert pi.run("phone_posts /settings driving.sensitivity=1.5") == "303"
    assert pi.run("phone_posts /settings/notifications url=json://127.0.0.1:9/a") == "303"
    assert pi.run("phone_sends_map") == "200"
    pi.wait_until("ls -l /proc/$(daemon MainPID)/fd | grep roads.map")
    pi.run("cd /var/lib/edge; runuser -u pi -- grep -c . *.settings.json *.notify roads.map")
    assert pi.run("stat -c %a /var/lib/edge/trips.db.notify") == "660"
    pi.run("runuser -u pi -- edge trips")
    pi.run("systemctl start edge-upload; sleep 30; systemctl is-active edge-upload")
    assert pi.run("systemctl show --value -p NRestarts edge-upload") == "0"


def test_the_box_joins_the_home_network_once_the_phone_has_left(pi):
    pi.run("home_appears; sleep 45; box_is_on edge-hotspot")
    pi.run("phone_leaves")
    pi.wait_until("box_is_on edge-wifi")
    assert "left the hotspot for Home" in pi.run("sleep 3; journalctl -u edge-rejoin -o cat")
    pi.run("home_vanishes")
    pi.wait_until("box_is_on edge-hotspot")


def test_undo_leaves_the_system_clean(pi):
    pi.run("/kit/checkout/install.sh --undo")
    assert pi.run("systemctl list-units --no-legend 'edge*'") == ""
    assert pi.attempt("pgrep -u edge") == (1, "")
    assert "192.0.2.1" not in pi.run("ip -4 address")
    pi.run("test -s /var/lib/edge/trips.db")
    changed = set(pi.run("changed_files").split())
    kept = r"/etc/(edge/(edge.toml|dashboard-password)|(passwd|group|g?shadow)-?|\.pwd.lock)"
    assert {path for path in changed if not re.fullmatch(kept, path)} == {
        "/boot/firmware/cmdline.txt"  # it keeps the Wi-Fi country
    }
    assert pi.run("cat /boot/firmware/cmdline.txt").endswith(
        "console=serial0,115200 console=tty1 root=/dev/mmcblk0 rootwait"
        " cfg80211.ieee80211_regdom=GB"
    )


def test_a_first_install_makes_a_working_box(pi):
    pi.run("rm -rf /var/lib/edge /etc/edge /var/backups/edge; userdel edge; groupdel edge; true")
    pi.run("install_with_everything checkout")
    pi.wait_for_status(
        lambda status: status["has_fix"] and status["parts"]["storage"]["state"] == "ok"
    )
    assert trips(pi) == []
    pi.wait_until("curl -so /dev/null http://127.0.0.1:8080/")
    assert pi.run("systemctl --failed --no-legend") == ""
