#!/bin/sh
# Under arm64 Python on an emulated Cortex-A53, the oldest core of any supported Pi: import every
# extra, and replay the demo, requiring the same events and styles as here.
# Usage: tests/arm64/run.sh [bookworm] [trixie]     (default: both)
# Needs Debian with qemu-user-static, and the project installed for $PYTHON. Needs no root.
set -eu
cd "$(dirname "$0")/../.."
PYTHON=${PYTHON:-.venv/bin/python}
[ $# -gt 0 ] || set -- bookworm trixie

fail() {
    echo "$0: $1" >&2
    exit 1
}

# Debian's arm64 Python, unpacked with an apt state of its own so that this machine's is untouched.
unpack_python() {
    # shellcheck disable=SC2016  # apt's own placeholder
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || fail "found no Debian mirror: run apt-get update"
    apt=$work/apt
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$apt/none" "$sysroot/proc"
    touch "$apt/status"
    echo "deb [arch=arm64] $mirror $release main" >"$apt/sources.list"
    set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o "Dir::Cache=$apt" \
        -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" \
        -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/none"
    # The machine's own hooks would act on the machine's own cache.
    apt-config dump | grep -E '^Acquire::' >"$apt/apt.conf" || true
    echo "Dir::Etc::parts \"$apt/none\";" >>"$apt/apt.conf"
    APT_CONFIG=$apt/apt.conf apt-get "$@" update --error-on=any
    APT_CONFIG=$apt/apt.conf apt-get "$@" install --download-only --no-install-recommends \
        "python$version" python3-systemd libstdc++6
    for package in "$apt"/archives/*.deb; do dpkg-deb -x "$package" "$sysroot"; done
    [ -e "$sysroot/lib" ] || ln -s usr/lib "$sysroot/lib"
    rm -rf "$apt"
    # LiteRT crashes on this machine's cpuinfo, so show it a Pi 3's.
    for core in 0 1 2 3; do
        printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\n' $core
        printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\n'
        printf 'CPU part\t: 0xd03\nCPU revision\t: 3\n\n'
    done >"$sysroot/proc/cpuinfo"
}

unpack_wheels() {
    # shellcheck disable=SC2086  # a word a line
    "$PYTHON" -m pip install --quiet --root-user-action=ignore --no-warn-conflicts --no-compile \
        --target "$work/wheels" $requirements
    ln -s "$sysroot/usr/lib/python3/dist-packages/systemd" "$work/wheels"
}

command -v qemu-aarch64-static >/dev/null || fail "install Debian's qemu-user-static"
for release in "$@"; do
    case $release in
        bookworm) version=3.11 ;;
        trixie) version=3.13 ;;
        *) fail "the releases are bookworm and trixie, not $release" ;;
    esac
    work=$PWD/build/arm64/$release
    sysroot=$work/sysroot
    requirements=$("$PYTHON" tests/arm64/requirements.py $version)
    if [ "$(cat "$work/ready" 2>/dev/null)" != "$requirements" ]; then
        echo "Fetching arm64 Python $version of $release into $work" >&2
        rm -rf "$work"
        unpack_python
        unpack_wheels
        echo "$requirements" >"$work/ready"
    fi
    set -- env "PYTHONPATH=$PWD:$work/wheels" \
        qemu-aarch64-static -L "$sysroot" -cpu cortex-a53 "$sysroot/usr/bin/python$version" -S
    # shellcheck disable=SC2086
    "$@" tests/arm64/import_extras.py $requirements
    "$PYTHON" -m tests.arm64.compare "$@"
done
