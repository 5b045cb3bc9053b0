"""The life of a box that is flashed with the card image, in order: each check starts where the
last one ended. `make test-pi` runs it. EDGE_PI_SEED chooses other moments for the cuts.
"""

import hashlib
import json
import math
import os
import random
import re
import struct
import subprocess
import time

import pytest

from tests.pi.cards import CARD_BYTES, DEBIAN, built_image, flash, put_on_boot
from tests.pi.machine import PATIENCE_S, VirtualPi, boot_partition

SPEED_MPS = 20
CHANCE = random.Random(os.environ.get("EDGE_PI_SEED", "0"))
# What Imager writes when it is given a name, a user and SSH.
USER_DATA = """#cloud-config
hostname: garage
manage_etc_hosts: true
packages: [avahi-daemon]
timezone: Europe/London
users:
- {name: parent, groups: "users,sudo", shell: /bin/bash, lock_passwd: false, passwd: $5$made$up}
ssh_pwauth: true
runcmd: [[systemctl, enable, --now, ssh]]
"""
NETWORK_CONFIG = """network:
  version: 2
  wifis:
    renderer: NetworkManager
    wlan0: {dhcp4: true, optional: true, access-points: {Garage: {password: home-secret}}}
"""


@pytest.fixture(scope="module")
def image():
    (image,) = built_image().glob("*.img.xz")
    return image


@pytest.fixture(scope="module")
def pi(image, tmp_path_factory):
    card = tmp_path_factory.mktemp("pi") / "card.img"
    flash(image, card, {"user-data": USER_DATA})
    pi = VirtualPi(DEBIAN, card)
    try:
        yield pi
    finally:
        pi.cut_power()
        card.unlink()


@pytest.fixture(scope="module")
def flashed_system(pi):
    return system_checksum(pi.card)


def partition(card, number):
    """Its first byte, and the one after its last."""
    with open(card, "rb") as file:
        start, sectors = struct.unpack_from("<II", file.read(512), 438 + 16 * number)
    return start * 512, (start + sectors) * 512


def system_checksum(card):
    """Of every byte of the boot and root partitions."""
    start, end = partition(card, 1)[0], partition(card, 2)[1]
    checksum = hashlib.sha1()
    with open(card, "rb") as file:
        file.seek(start)
        for _ in range((end - start) // 2**20):
            checksum.update(file.read(2**20))
    return checksum.hexdigest()


def wait_for_change(look):
    before, deadline_s = look(), time.monotonic() + PATIENCE_S
    while look() == before:
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def listed(card, number, folder):
    """The names in a folder of one of the card's file systems, without replaying its journal."""
    command = [
        "debugfs",
        "-c",
        "-R",
        f"ls -p {folder}",
        f"{card}?offset={partition(card, number)[0]}",
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"^/[1-9]\d*/\d+/\d+/\d+/([^/]+)/", shown, re.MULTILINE)) - {".", ".."}


def total_m(trips):
    return 1000 * sum(trip["distance_km"] for trip in trips)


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


def test_the_image_fits_its_manifest_and_holds_no_identity(pi, image):
    (entry,) = json.loads((image.parent / "edge.rpi-imager-manifest").read_text())["os_list"]
    print(
        f"{entry['extract_size'] / 1e6:.0f} MB, and {image.stat().st_size / 1e6:.0f} MB compressed"
    )
    assert (entry["url"], entry["extract_size"]) == (image.as_uri(), partition(pi.card, 3)[1])
    assert listed(pi.card, 3, "/") == {"lost+found"}
    assert listed(pi.card, 2, "/etc/edge") <= {"edge.toml", "masked-units", "portal.http"}
    assert listed(pi.card, 2, "/var/lib/edge") == set()
    assert listed(pi.card, 2, "/etc/NetworkManager/system-connections") == set()
    ssh = listed(pi.card, 2, "/etc/ssh")
    assert "sshd_config" in ssh
    assert [name for name in ssh if "key" in name] == []


def test_eight_cuts_in_the_first_boot(pi, flashed_system):
    """Most of a boot writes nothing, so these moments are counted in writes to the card.

    One comes as the data partition grows: in the last boot, unless an earlier one gets that far.
    """

    def has_grown():
        return partition(pi.card, 3)[1] == CARD_BYTES

    for is_last in [False] * 7 + [True]:
        had_grown, writes = has_grown(), 0
        most_writes = math.inf if is_last and not had_grown else CHANCE.randint(1, 30)
        pi.power_on()
        while writes < most_writes and has_grown() == had_grown:
            wait_for_change(lambda: (pi.card.stat().st_mtime_ns, has_grown()))
            writes += 1
        if has_grown() != had_grown:
            time.sleep(CHANCE.uniform(0, 2))
        pi.cut_power()
        print(f"Cut after {writes} bursts of writes; grown: {has_grown()}", flush=True)
    assert system_checksum(pi.card) == flashed_system


def test_the_first_whole_boot_fills_the_card_and_applies_imagers_settings(pi):
    pi.boot(cloud_init=True)
    pi.wait_until_booted()
    pi.wait_until_recording()
    start, end = partition(pi.card, 3)
    assert end == CARD_BYTES
    for folder in ("/var/lib/edge", "/var/tmp"):
        assert int(pi.run(f"df -B1 --output=avail {folder} | tail -n 1")) > 0.9 * (end - start)
    for folder in ("/", "/boot/firmware"):
        assert pi.run(f"findmnt -no OPTIONS {folder}").startswith("ro,")
    assert pi.run("hostname; getent shadow parent | cut -d: -f2").split() == [
        "garage",
        "$5$made$up",
    ]
    offered = pi.run("ssh-keyscan -T 300 -t ed25519 127.0.0.1 2>/dev/null")
    assert pi.run("cut -d' ' -f2 /data/identity/ssh/*.pub") in offered
    pi.run(
        "grep -xE '[0-9a-f]{32}' /etc/machine-id && cmp /etc/machine-id /data/identity/machine-id"
    )
    pi.run("df -h /memory; systemctl is-active cloud-final")


def test_the_daemon_starts_ahead_of_cloud_init_and_the_dashboard(pi):
    started_s = place_in_boot(pi)
    for unit in ("cloud-init-local", "NetworkManager", "edge-serve"):
        assert started_s["daemon ready"] <= started_s[unit]
    assert pi.run("daemon NRestarts") == "0"
    journal = "journalctl -b -o cat 2>/dev/null"  # it warns of each file that a cut has left short
    pi.run(f"{journal} | grep -c NetworkManager")
    assert pi.attempt(f"{journal} | grep 'ordering cycle'") == (1, "")


def test_a_phone_sets_the_box_up_in_the_guide(pi):
    pi.run("phone_joins_setup")
    assert pi.run("phone_checks_for_internet") == "192.0.2.1 302 http://10.42.0.1:8080/"
    assert "prohibit" in pi.run("ip rule")
    assert pi.run("phone_opens /") == "303"
    for step, fields in (
        ("password", "password=owner-secret&again=owner-secret"),
        ("vehicle", "name=Van 1&country=GB&driving.vehicle=van&driving.time_zone=Europe/London"),
        ("wifi", "ssid=Home&password=home-secret"),
    ):
        assert pi.run(f"phone_opens /setup/{step}") == "200"
        assert pi.run(f"phone_posts /setup/{step} '{fields}'") == "303"
    assert pi.run("phone_opens /setup/map") == "200"
    assert pi.run("phone_uploads /settings/map /kit/road.map") == "200"
    pi.run("await_message")
    assert pi.run("phone_posts /setup/message 'url=json://127.0.0.1:9000/&test=1'") == "200"
    pi.run("grep '^POST /' /run/message")
    assert pi.run("phone_opens /setup/check") == "200"
    assert pi.run("phone_posts /setup/finish ''") == "303"


def test_out_of_reach_of_home_it_offers_a_hotspot_and_needs_the_password(pi):
    assert pi.run("phone_posts /setup/wifi/join ssid=Home") == "200"
    pi.run("phone_leaves")
    pi.wait_until("box_is_on edge-hotspot")
    pi.run("phone_joins van-1 owner-secret; rm /run/phone/cookies; phone_waits_for_dashboard")
    assert pi.run("phone_checks_for_internet") == "192.0.2.1 302 http://10.42.0.1:8080/"
    pi.run("phone_posts /setup/password 'password=other-secret&again=other-secret'")
    pi.run("phone_signs_in other-secret")
    assert pi.run("phone_opens /") != "200"
    pi.run("phone_signs_in owner-secret")
    assert pi.run("phone_opens /") == "200"


def test_the_sandboxed_daemon_reads_the_uart_and_holds_the_gpio_line(pi):
    parts = pi.wait_for_status(lambda status: status["has_fix"])["parts"]
    assert parts["gps"]["detail"].startswith("/dev/serial0 at")
    assert parts["buzzer"]["state"] == "ok"
    assert "/dev/ttyAMA0" in pi.run("ls -l /proc/$(daemon MainPID)/fd")
    assert re.search(r'output.*consumer="?edge', pi.run("gpioinfo --chip gpiochip0 17"))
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
    pi.run("journalctl -b -u edge-daemon -o cat | grep 'Watchdog timeout'")
    pi.wait_for_status(lambda status: status["has_fix"])
    # This QEMU has no I²C controller, which makes a real fault for the journal and the history.
    pi.wait_until("journalctl -o cat -p err _PID=$(daemon MainPID) | grep 'imu failed'")
    pi.wait_until("grep -q 'it hung' /var/lib/edge/trips.db.faults.json")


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
    pi.wait_until("ls -l /proc/$(daemon MainPID)/fd | grep roads.map")
    pi.run(
        "cd /var/lib/edge; runuser -u pi -g edge -- grep -c . *.settings.json *.notify roads.map"
    )
    assert pi.run("stat -c %a /var/lib/edge/trips.db.notify") == "660"
    pi.run("runuser -u pi -g edge -- edge trips")
    pi.run("systemctl is-active edge-upload")
    assert pi.run("systemctl show --value -p NRestarts edge-upload") == "0"


def test_six_cuts_in_a_drive_and_six_in_the_boot_after_it(pi, flashed_system):
    kept = pi.run("sync; identity_and_settings")
    boot_s = int(pi.run("systemctl show --value -p FinishTimestampMonotonic")) / 1e6
    trips = pi.trips()
    for _ in range(6):
        start_m, pi.speed_mps = pi.north_m, SPEED_MPS
        pi.wait_for_status(lambda status: status["trip_state"] == "moving")
        time.sleep(CHANCE.uniform(20, 50))
        pi.cut_power()
        driven_m, pi.speed_mps = pi.north_m - start_m, 0

        pi.power_on()
        time.sleep(cut_s := CHANCE.uniform(0, boot_s))
        pi.cut_power()

        started_s = time.monotonic()
        pi.boot()
        pi.wait_until_booted()
        boot_s = time.monotonic() - started_s
        pi.wait_until_recording()
        assert pi.run("identity_and_settings") == kept
        earlier, trips = trips, pi.trips()
        stored_m = total_m(trips) - total_m(earlier)
        print(f"Drove {driven_m:.0f} m, kept {stored_m:.0f} m, and cut the boot at {cut_s:.0f} s")
        assert {trip["uuid"] for trip in earlier} <= {trip["uuid"] for trip in trips}
        assert driven_m - 15 * SPEED_MPS < stored_m < 1.05 * driven_m
    assert system_checksum(pi.card) == flashed_system
    # Not --list-boots, which can lose its way where the clock has gone back.
    assert int(pi.run("journalctl -F _BOOT_ID 2>/dev/null | wc -l")) >= 7


def test_the_doctor_shows_the_faults_from_before_the_cut(pi):
    pi.wait_for_status(lambda status: status["has_fix"])
    found = json.loads(pi.run("runuser -u pi -g edge -- edge doctor --json 2>/dev/null; true"))
    assert [name for name, part in found.items() if part["state"] == "failed"] == ["imu"]
    assert {"imu", "daemon"} <= {fault["part"] for fault in found["history"]["faults"]}


def test_the_box_joins_the_home_network_once_the_phone_has_left(pi):
    pi.wait_until("box_is_on edge-hotspot")
    pi.run("phone_joins van-1 owner-secret")
    pi.run("home_appears Home; sleep 45; box_is_on edge-hotspot")
    pi.run("phone_leaves")
    pi.wait_until("box_is_on 'edge-wifi-.*'")
    assert "left the hotspot for Home" in pi.run("sleep 3; journalctl -u edge-admin -o cat")
    pi.run("home_vanishes")
    pi.wait_until("box_is_on edge-hotspot")


def test_install_sh_upgrades_it_and_imagers_wifi_is_joined(pi):
    kept, trips = pi.run("sync; identity_and_settings"), pi.trips()
    pi.run("mkdir /var/tmp/new; cp -r /kit/checkout/. /var/tmp/new")
    pi.run("echo '__version__ = \"99.0\"' >/var/tmp/new/edge/__init__.py")
    pi.run("echo '# new' >>/var/tmp/new/edge/systemd/edge-serve.service")
    pi.run_until_it_reboots("/var/tmp/new/install.sh")
    put_on_boot(pi.card, {"network-config": NETWORK_CONFIG})
    pi.boot(cloud_init=True)
    pi.run("home_appears Garage")
    pi.wait_until_booted()
    pi.wait_until_recording()
    assert pi.run("edge --version") == "99.0"
    assert pi.run("tail -n 1 /etc/systemd/system/edge-serve.service") == "# new"
    assert len(pi.run("ls /opt/edge").split()) == 1
    assert pi.run("findmnt -no OPTIONS /").startswith("ro,")
    assert (pi.run("identity_and_settings"), pi.trips()) == (kept, trips)
    pi.wait_until("box_is_on netplan-wlan0-Garage")


def test_a_damaged_data_partition_is_mended_and_a_lost_password_reset(pi):
    trips = pi.trips()
    pi.cut_power()
    with open(pi.card, "r+b") as card:
        card.seek(partition(pi.card, 3)[0])
        card.write(bytes(4096))  # its superblock
    put_on_boot(pi.card, {"Reset-Password.txt": "\n"})
    pi.boot()
    pi.run("phone_joins_setup")
    fields = "password=second-secret&again=second-secret"
    assert pi.run(f"phone_posts /setup/password '{fields}'") == "303"
    pi.wait_until("! test -e /boot/firmware/Reset-Password.txt")
    assert pi.trips() == trips


def test_a_new_card_takes_the_backup_in_the_guide(pi, image, tmp_path):
    trips, machine_id = pi.trips(), pi.run("cat /etc/machine-id")
    assert pi.run("phone_opens /settings/backup") == "200"
    pi.run("cp /run/phone/page /boot/firmware/backup.db; sync")  # writable since the reset
    pi.cut_power()
    subprocess.run(["mcopy", *boot_partition(pi.card), "::backup.db", tmp_path], check=True)
    flash(image, pi.card, {})
    subprocess.run(["mcopy", *boot_partition(pi.card), tmp_path / "backup.db", "::"], check=True)

    pi.boot(cloud_init=True)
    pi.run("phone_joins_setup")
    assert pi.run("cat /etc/machine-id") != machine_id
    fields = "password=third-secret&again=third-secret"
    assert pi.run(f"phone_posts /setup/password '{fields}'") == "303"
    assert pi.run("phone_opens /setup/restore") == "200"
    daemon = pi.run("daemon MainPID")
    assert pi.run("phone_uploads /settings/restore /boot/firmware/backup.db") == "200"
    pi.wait_until(f"[ $(daemon MainPID) != {daemon} -a $(daemon SubState) = running ]")
    pi.run("phone_waits_for_dashboard")
    assert pi.trips() == trips
    assert pi.run("phone_opens /settings") == "200"
    assert 'value="1.5"' in pi.run("grep -A 2 'name=\"driving.sensitivity\"' /run/phone/page")
    pi.wait_until_recording()
    pi.wait_until_booted()


def test_the_guide_moves_the_box_to_the_home_network_under_its_name(pi):
    pi.run("home_appears Home")
    assert pi.run("phone_posts /setup/vehicle 'name=Van 2&country=GB'") == "303"
    assert pi.run("phone_opens /setup/wifi") == "200"
    pi.run("grep Home /run/phone/page")
    assert pi.run("phone_posts /setup/wifi 'ssid=Home&password=home-secret'") == "303"
    assert pi.run("phone_posts /setup/wifi/join ssid=Home") == "200"
    pi.wait_until("box_is_on 'edge-wifi-.*'")
    statuses = pi.wait_until("home_opens van-2 / 2>/dev/null")
    assert statuses.endswith("401")  # after a 000 for each try that came too early
    assert pi.run("home_opens van-2 /sign-in -d password=third-secret") == "303"
    assert pi.run("home_opens van-2 /setup/wifi") == "200"
    pi.wait_until("! nmcli -g NAME connection show | grep edge-setup")
    assert "prohibit" not in pi.run("ip rule")
    pi.run("iw reg get | grep 'country GB'")


def test_without_its_data_partition_it_reports_a_fault_and_stores_nothing(pi):
    pi.cut_power()
    subprocess.run(["sfdisk", "-q", "--delete", pi.card, "3"], check=True)
    pi.boot()
    pi.wait_for_status(
        lambda status: status["has_fix"] and status["parts"]["storage"]["state"] == "failed"
    )
    assert pi.run("find /var/lib/edge -mindepth 1") == ""
    assert pi.attempt("touch /etc/edge/new")[0] != 0
    assert "read-only" in pi.run("edge doctor 2>&1 | grep disk")
