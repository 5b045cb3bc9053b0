"""A small made-up fleet, to exercise training. It says nothing about accuracy."""

import numpy as np

from edge.simulation.vehicle import Sensors, Stretch, drive

_START = [Stretch(14, long_mps2=1.7), Stretch(8, lat_mps2=1.5), Stretch(6, long_mps2=-1)]
_SURGE = [Stretch(4, long_mps2=1.5), Stretch(3, long_mps2=-2)]
SCRIPT = [
    *_START,
    Stretch(6, long_mps2=1),
    Stretch(366),
    *_SURGE * 52,
    Stretch(366, weave_mps2=0.6),
]
STRETCHES = {"normal": (40, 400), "aggressive": (400, 760), "inattentive": (770, 1130)}


def write_recording(path, seed=0, script=SCRIPT):
    samples = drive(script, Sensors(imu_hz=10, noise=0.5, seed=seed)).samples
    rows = np.full((len(samples.imu), 11), np.nan)
    rows[:, :7] = samples.imu / (1, *[9.80665] * 3, *[np.pi / 180] * 3)
    for fix in samples.fixes:
        rows[min(round(fix.time_s * 10), len(rows) - 1), 7:] = np.multiply(fix[1:5], (1, 1, 3.6, 1))
    lines = (",".join(f"{value:.7f}" for value in row).replace("nan", "") for row in rows)
    header = "time_s,ax_g,ay_g,az_g,gx_dps,gy_dps,gz_dps,lat,lon,speed_kmh,course_deg"
    path.write_text("\n".join((header, *lines)) + "\n")
    return path


def write_manifest(folder, drivers):
    lines = ["file,driver,start_s,end_s,style"]
    for seed, driver in enumerate(drivers):
        write_recording(folder / f"{driver}.csv", seed)
        lines += [f"{driver}.csv,{driver},{a},{b},{style}" for style, (a, b) in STRETCHES.items()]
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"
