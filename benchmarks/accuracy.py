"""The accuracy tables and plot, on any folder of sets of MOTChallenge sequences.

python benchmarks/accuracy.py DATA peers [--images]     every cell, beside the best installed peer
python benchmarks/accuracy.py DATA auto [--images]      what each part of auto is worth
python benchmarks/accuracy.py DATA kam --images         KAM-SORT's adaptive weights and Kalman++
python benchmarks/accuracy.py DATA odesa --images       ODESA's Table A.1
python benchmarks/accuracy.py DATA rates --plot FILE    HOTA against frame rate
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from cells import DISTORTIONS, REGIMES, score, sets_in
from contenders import installed_peers
from tables import print_table

AUTO = {
    "Nothing: `auto`": "",
    "Existence log-odds, for ByteTrack's counting": "lifecycle.rule=counting",
    "The score's level": "lifecycle.level_weight=0",
    "The score's steadiness": "lifecycle.steadiness_weight=0",
    "The penalty on duplicates": "lifecycle.duplicate_penalty=0",
    "The penalty on youth": "lifecycle.youth_penalty=0",
    "The penalty on flicker": "lifecycle.flicker_penalty=0",
    "Waiting in place": "lifecycle.max_lost_s=4",
    "The learnt birth rate": "lifecycle.turnover_weight=0",
    "Coasting": "lifecycle.coast_chance=1",
    "The log-determinant": "associator.vagueness_weight=0",
    "Heavy tails": "associator.tail=1000",
    "Adaptive noise": "motion.learning_rate=0",
    "Camera motion from the boxes": "motion.camera_share=0",
    "The IMM's second model": "motion.mode_contrast=1",
    "Weighted correction": "motion.caution=0",
    "Wide-gate recovery": "motion.leap_reward=0",
    "Smoothing the reported box": "motion.smoothing=0",
}
AUTO_WITH_IMAGES = {
    "Nothing: `auto`": "",
    "Appearance": "embedder.plugin=none",
    "Camera motion from images": "motion.camera=false",
    "Both": "embedder.plugin=none motion.camera=false",
    "Lazy embedding, for every box in every frame": "associator.look_refresh_s=0",
}
AUTO_WITH_IMAGES = {name: f"{changes} identity.rule=none".strip() for name, changes in AUTO_WITH_IMAGES.items()}
KAM = {
    "Fixed weights, Kalman": "associator.plugin=observation motion.plugin=kalman",
    "Adaptive weights, Kalman": "motion.plugin=kalman",
    "Fixed weights, Kalman++": "associator.plugin=observation",
    "Adaptive weights, Kalman++: `kam_sort`": "",
}
ODESA = {
    "MA": "associator.iou_stage=false associator.gating=false",
    "MA, IoU": "associator.prediction=false associator.gating=false",
    "MA, IoU, KF, MG: `odesa`": "",
}
RATES = ("30 Hz", "15 Hz", "10 Hz", "5 Hz", "2 Hz", "1 Hz")
PLOTTED = ("auto", "kam_sort", "trackers/bytetrack", "trackers/cbiou", "pyx/ocsort")


def measure(options, regimes, names):
    """Summaries by set, regime and name."""
    cells = list(product(options.sets, regimes, names))
    runs = [(folder, regime, with_fitted(name, options.fitted.get(folder.name, {}))) for folder, regime, name in cells]
    with ProcessPoolExecutor(options.jobs) as pool:
        scorer = partial(score, images=options.images, distortion=options.distort)
        summaries = pool.map(scorer, *zip(*runs, strict=True))
        return dict(zip(cells, summaries, strict=True))


def with_fitted(name, fitted):
    """The name's own settings come last, and so win. Another rule of birth and death has other settings."""
    preset, *own = name.split()
    dropped = ("lifecycle.",) if "lifecycle.rule" in name else ()
    settings = [f"{key}={value:.8f}" for key, value in fitted.items() if not key.startswith(dropped)]
    return " ".join([preset, *settings, *own]) if preset == "auto" else name


def beside_peers(options):
    peers, cells = installed_peers(), list(product(options.sets, REGIMES))
    found = measure(options, REGIMES, ["auto", "kam_sort", *peers])
    hota = {name: np.array([found[(*cell, name)]["HOTA"] for cell in cells]) for name in ("auto", "kam_sort", *peers)}
    best, single = np.max([hota[name] for name in peers], axis=0), max(peers, key=lambda name: hota[name].mean())
    columns = {"`auto`": hota["auto"], "`kam_sort`": hota["kam_sort"], single: hota[single], "Best peer": best}
    columns["Lead"] = hota["auto"] - best
    table = np.column_stack(list(columns.values()))
    rows = [[folder.name, regime, *row] for (folder, regime), row in zip(cells, table, strict=True)]
    rows += [["Mean", regime, *table[place :: len(REGIMES)].mean(axis=0)] for place, regime in enumerate(REGIMES)]
    print_table(["Set", "Regime", *columns], [*rows, ["Mean", "all", *table.mean(axis=0)]], digits=1)


def ablation(options, preset, variants, regimes=REGIMES, counts=()):
    found, rows = measure(options, regimes, [f"{preset} {settings}" for settings in variants.values()]), []
    for title, settings in variants.items():
        cells = [[found[folder, regime, f"{preset} {settings}"] for folder in options.sets] for regime in regimes]
        means = [np.mean([cell["HOTA"] for cell in regime]) for regime in cells]
        totals = [sum(cell[name] for regime in cells for cell in regime) for name in counts]
        rows.append([title, *means, *[np.mean(means)] * (len(regimes) > 1), *totals])
    print_table(["", *regimes, *["Mean"] * (len(regimes) > 1), *counts], rows, digits=1)


def against_rate(options):
    from matplotlib.figure import Figure

    found, hertz = measure(options, RATES, PLOTTED), [float(rate.split()[0]) for rate in RATES]
    figure = Figure(figsize=(4.2 * len(options.sets), 3.4), layout="constrained")
    for folder, axes in zip(options.sets, figure.subplots(1, len(options.sets), squeeze=False)[0], strict=True):
        for name in PLOTTED:
            axes.plot(hertz, [found[folder, rate, name]["HOTA"] for rate in RATES], ".-", label=name)
        axes.set(title=folder.name, xscale="log", xlabel="Frames a second, at most", ylabel="HOTA")
        axes.set_xticks(hertz, [f"{rate:g}" for rate in hertz])
        axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(options.plot, dpi=90)


TABLES = {
    "peers": beside_peers,
    "auto": lambda options: ablation(options, "auto", AUTO_WITH_IMAGES if options.images else AUTO),
    "kam": lambda options: ablation(options, "kam_sort", KAM, counts=["IDSW"]),
    "odesa": lambda options: ablation(options, "odesa", ODESA, ["native"], ["FP", "FN", "IDSW"]),
    "rates": against_rate,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--images", action="store_true", help="give the trackers the pictures")
    parser.add_argument("--sets", nargs="+", help="only these")
    parser.add_argument("--distort", choices=DISTORTIONS, default="none", help="change our input, and not the peers'")
    parser.add_argument(
        "--fitted", type=lambda path: json.loads(Path(path).read_text()), default={}, help="from refit.py, for auto"
    )
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plot", type=Path, default=Path("rates.png"))
    arguments = parser.parse_args()
    arguments.sets = [arguments.data / name for name in arguments.sets] if arguments.sets else sets_in(arguments.data)
    TABLES[arguments.table](arguments)
