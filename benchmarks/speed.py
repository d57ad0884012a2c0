"""The time of one update on boxes alone.

python benchmarks/speed.py peers [SEQUENCE ...] [--plot FILE]   against the count of objects, beside each peer
python benchmarks/speed.py presets                              every preset, on usual and on bad shapes
python benchmarks/speed.py soak                                 a million frames with heavy turnover
python benchmarks/speed.py start                                from a new process to its first tracks
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from contenders import contender, installed_peers
from crowds import SHAPES, crowd
from tables import print_table

from g2mot_ros.core.config import presets
from g2mot_ros.recordings.sequence import Sequence

COUNTS = (5, 20, 60, 200, 600, 2000)
COMPILED = ("pyx/bytetrack", "trackforge/bytetrack", "trackforge/tracktrack", "visiontrack/bytetrack")
PYTHON = "trackers/bytetrack"
UNTIMED = 5
FIRST_TRACKS = "from g2mot_ros import Tracker; assert len(Tracker().update([[0, 0, 9, 9]], [0.9], stamp=0))"


def mean_us(name, frames, rate_hz=30.0):
    tracker = contender(name, rate_hz)
    calls, update = [tracker.arguments(frame) for frame in frames], tracker.update
    for arguments in calls[:UNTIMED]:
        update(*arguments)
    start = time.perf_counter()
    for arguments in calls[UNTIMED:]:
        update(*arguments)
    return 1e6 * (time.perf_counter() - start) / (len(calls) - UNTIMED)


def best_us(names, frames, rate_hz=30.0, rounds=3):
    """The trackers take turns, so that a change in the machine's load falls on all."""
    times = [[mean_us(name, frames, rate_hz) for name in names] for _ in range(rounds)]
    return dict(zip(names, map(min, zip(*times, strict=True)), strict=True))


def beside_peers(options):
    compiled = [name for name in COMPILED if name in installed_peers()]
    names = ["auto", "bytetrack", *compiled, PYTHON]
    loads = {f"{count:,} objects": (list(crowd(count, max(30, 20_000 // count))), 30.0) for count in COUNTS}
    for sequence in (Sequence.open(path, images=False) for path in options.sequences):
        title = f"{sequence.path.name}, {len(sequence.detections.boxes) // sequence.length} boxes"
        loads[title] = list(sequence.frames()), sequence.rate_hz
    found, rows = {title: best_us(names, *load) for title, load in loads.items()}, []
    for title, times in found.items():
        best = min(compiled, key=times.get)
        ratio = f"{times[best] / times['auto']:.2f}"
        rows.append([title, times["auto"], times["bytetrack"], times[best], best, ratio, times[PYTHON]])
    print_table(["Microseconds", "`auto`", "`bytetrack`", "Fastest peer", "", "Over `auto`", PYTHON], rows, digits=0)
    if options.plot:
        plot({name: [times[name] for times in found.values()][: len(COUNTS)] for name in names}, options.plot)


def plot(curves, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4), layout="constrained").subplots()
    for name, times in curves.items():
        axes.loglog(COUNTS, times, ".--" if "/" in name else ".-", label=name)
    axes.set(xlabel="Objects", ylabel="Microseconds a frame")
    axes.set_xticks(COUNTS, map(str, COUNTS))
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    axes.figure.savefig(path, dpi=90)


def every_preset(options):
    names = presets()
    for name in names:
        contender(name, 30.0).tracker.warm_up(images=False)
    loads = [("usual", 20), ("usual", 200), *((shape, 2000) for shape in SHAPES)]
    rows = []
    for shape, count in loads:
        times = best_us(names, list(crowd(count, max(25, 10_000 // count), shape)), rounds=2)
        rows.append([f"{count:,}, {shape}", *(each / 1000 for each in times.values())])
    print_table(["Objects; ms", *(f"`{name}`" for name in names)], rows)


def soak(options):
    tracker, rows, spent_s = contender("auto", 30.0), [], 0.0
    tracker.tracker.warm_up(images=False)
    for frame in crowd(20, 1_000_000, turnover=0.05):
        start = time.thread_time()
        tracker.update(frame)
        spent_s += time.thread_time() - start
        if frame.number % 100_000 == 0:
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            rows.append([frame.number, tracker.tracker.counts.ids, spent_s * 10, resident / 1e6])
            spent_s = 0.0
    print_table(["Frames", "Ids", "Microseconds a frame", "Memory, MB"], rows, digits=1)


def start_up(options):
    with TemporaryDirectory() as cache:

        def seconds(*arguments):
            start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, *arguments], check=True, env=environment, stdout=subprocess.DEVNULL)
            return time.perf_counter() - start

        command = "from g2mot_ros.cli.main import main; main()"
        rows = [
            ["`g2mot --help`", min(seconds("-c", command, "--help") for _ in range(5))],
            ["First tracks, the first time", seconds("-c", FIRST_TRACKS)],
            ["First tracks, once compiled", min(seconds("-c", FIRST_TRACKS) for _ in range(5))],
        ]
    print_table(["From a new process", "Seconds"], rows)


TABLES = {"peers": beside_peers, "presets": every_preset, "soak": soak, "start": start_up}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("sequences", nargs="*", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    TABLES[arguments.table](arguments)
