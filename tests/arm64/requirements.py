"""What a 64-bit Pi with a given Python installs. pip would judge the markers by this machine.

As a program, it prints pip's arguments for that Python's wheels, one a line.
"""

import configparser
import sys

# pip's own copy, so that the check needs nothing beyond the core install.
from pip._vendor.packaging.requirements import Requirement

DEVELOPERS_EXTRAS = ("test", "lint", "bench")
_FROM_DEBIAN = "systemd"  # it has no wheel
_BOOKWORM_GLIBC = 36


def requirements(setup_cfg, python_version, without=(*DEVELOPERS_EXTRAS, "train")):
    pi = {"python_version": python_version, "sys_platform": "linux", "platform_machine": "aarch64"}
    setup = configparser.ConfigParser()
    setup.read(setup_cfg, encoding="utf-8")
    lists = [setup["options"]["install_requires"]]
    for extra, lines in setup["options.extras_require"].items():
        if extra not in (*without, _FROM_DEBIAN):
            lists.append(lines)
    return [
        f"{requirement.name}{requirement.specifier}"
        for requirement in map(Requirement, filter(None, "\n".join(lists).splitlines()))
        if requirement.marker is None or requirement.marker.evaluate(pi)
    ]


def download_options(python_version):
    """Wheels only: this also shows that a Pi needs no compiler."""
    tags = ["2014", *(f"_2_{glibc}" for glibc in range(17, _BOOKWORM_GLIBC + 1))]
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in tags]
    return ["--only-binary=:all:", f"--python-version={python_version}", *platforms]


if __name__ == "__main__":
    version = sys.argv[1]
    wanted = requirements("setup.cfg", version, without=DEVELOPERS_EXTRAS)
    print(*download_options(version), *wanted, sep="\n")
