"""Stores the reference outputs afresh, and shows what moved: `make references`."""

from tests.conftest import REAL_DATA
from tests.references.replays import OUTPUTS, REAL_DRIVES, replayed, stored, what_moved

for name, path in ({"demo": None} | REAL_DRIVES).items():
    if path and not REAL_DATA.is_dir():
        print(f"{name}: not renewed; set EDGE_DATA to the folder of real recordings")
        continue
    lines = replayed(path and REAL_DATA / path)
    moved = what_moved(stored(name), lines)
    print(f"{name}: {'renewed' if moved else 'unchanged'}", *moved, sep="\n  ")
    if moved:
        (OUTPUTS / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
