"""The time and memory of each command, as a new process, on a generated sequence and on one ten times as long.

python benchmarks/commands.py
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import print_table

FRAMES, OBJECTS, SIZE = 1000, 20, (640, 360)
COMMANDS = (
    "track sequence -o out.txt",
    "track sequence -o out.mcap",
    "track sequence -o out.mp4",
    "convert sequence -o bag.mcap",
    "track bag.mcap -o out.txt",
    "track bag.mcap -o out.mcap",
    "eval sequence",
    "eval bag.mcap --report report.html",
    "stats sequence",
    "tune sequence -o tuned.yaml --trials 20",
)
# Linux counts the parent's memory in a child's ru_maxrss, but not in VmHWM.
MEASURED = """
import sys
from g2mot_ros.cli.main import run
assert run(sys.argv[1:]) == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def measured(arguments, folder=None):
    """The seconds and the peak megabytes of one `g2mot` command."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e6


def write_sequence(folder, frames):
    """Objects that swing about the picture, and a detector that jitters."""
    random, numbers = np.random.default_rng(0), np.arange(1, frames + 1)
    phases = numbers[:, None, None] * random.uniform(0.002, 0.01, (OBJECTS, 2)) + random.uniform(0, 6, (OBJECTS, 2))
    rows = np.ones((frames, OBJECTS, 7))
    rows[..., 0], rows[..., 1], rows[..., 4:6] = numbers[:, None], np.arange(1, OBJECTS + 1), 30
    rows[..., 2:4] = (1 + np.sin(phases)) / 2 * (np.array(SIZE) - 30)
    for name in ("gt", "det"):
        (folder / name).mkdir(parents=True)
        np.savetxt(folder / name / f"{name}.txt", rows.reshape(-1, 7), "%g", ",")
        rows[..., 2:6] += random.normal(0, 1, (frames, OBJECTS, 4))
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=30\nimWidth={SIZE[0]}\nimHeight={SIZE[1]}\n")


if __name__ == "__main__":
    rows = [[f"`{command}`"] for command in COMMANDS]
    for frames in (FRAMES, 10 * FRAMES):
        with TemporaryDirectory() as folder:
            write_sequence(Path(folder, "sequence"), frames)
            for row, command in zip(rows, COMMANDS, strict=True):
                seconds, megabytes = measured(command.split(), folder)
                row += [seconds, round(megabytes)]
    print_table(["`g2mot`", f"{FRAMES:,} frames, s", "MB", f"{10 * FRAMES:,} frames, s", "MB"], rows, digits=1)
