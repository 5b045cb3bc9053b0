"""Conversions for the edges of the program. Inside, everything is SI."""

import math

G_MPS2 = 9.80665
KMH_PER_MPS = 3.6
MPS_PER_KNOT = 1852 / 3600
MPS_PER_MPH = 0.44704
M_PER_FOOT = 0.3048
RAD_PER_DEG = math.pi / 180
EARTH_RADIUS_M = 6_371_000.0
