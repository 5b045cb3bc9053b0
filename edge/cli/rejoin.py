"""Keep looking for known Wi-Fi networks while nobody uses the hotspot. A service runs this."""

import argparse
import logging
import time

from edge.install.rejoin import look_once


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    logging.getLogger("edge").setLevel(logging.INFO)
    while True:
        time.sleep(look_once())
