"""The accuracy tables and plot, on any folder of sets of MOTChallenge sequences.

python benchmarks/accuracy.py DATA peers [--images]     every cell, beside the best installed peer
python benchmarks/accuracy.py DATA auto [--images]      what each part of auto is worth
python benchmarks/accuracy.py DATA kam --images         KAM-SORT's adaptive weights and Kalman++
python benchmarks/accuracy.py DATA odesa --images       ODESA's Table A.1
python benchmarks/accuracy.py DATA rates --plot FILE    HOTA against frame rate
"""

import argparse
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
    "Charging a vague track": "associator.vagueness_weight=0",
    "Odds of existence, for ByteTrack's counting": "lifecycle.rule=counting",
    "Learning the noise": "motion.learning_rate=0",
    "Heavy tails": "associator.tail=1000",
    "Camera shift from the boxes": "motion.camera_share=0",
    "Showing a track on prediction": "lifecycle.coast_chance=1",
    "Two modes": "motion.mode_contrast=1 motion.size_mode_contrast=1",
    "Learning the turnover": "lifecycle.turnover_weight=0",
    "Withholding a doubtful correction": "motion.caution=0",
    "A track's own noise": "motion.own_noise=0",
    "Smoothing the reported box": "motion.smoothing=0",
    "A steady score as a cue": "associator.score_weight=0",
    "Learning the detector's record": "lifecycle.score_patience=1000000",
    "Leaps": "motion.leap_reward=0",
}
AUTO_WITH_IMAGES = {
    "Nothing: `auto`": "",
    "Appearance": "embedder.plugin=none",
    "Camera motion from images": "motion.camera=false",
    "Both": "embedder.plugin=none motion.camera=false",
    "Lazy embedding, for every box in every frame": "associator.look_refresh_s=0",
}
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
    with ProcessPoolExecutor(options.jobs) as pool:
        scorer = partial(score, images=options.images, distortion=options.distort)
        summaries = pool.map(scorer, *zip(*cells, strict=True))
        return dict(zip(cells, summaries, strict=True))


def beside_peers(options):
    peers = installed_peers()
    found, rows, leads = measure(options, REGIMES, ["auto", "kam_sort", *peers]), [], []
    for regime, folder in product(REGIMES, options.sets):
        hota = {name: found[folder, regime, name]["HOTA"] for name in ("auto", "kam_sort", *peers)}
        best = max(peers, key=hota.get)
        leads.append(hota["auto"] - hota[best])
        rows.append([folder.name, regime, hota["auto"], hota["kam_sort"], hota[best], best, f"{leads[-1]:+.1f}"])
    print_table(["Set", "Regime", "`auto`", "`kam_sort`", "Best peer", "", "Lead"], rows, digits=1)
    print(f"\nMean lead over the best of {len(peers)} peers: {np.mean(leads):+.1f}")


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
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plot", type=Path, default=Path("rates.png"))
    arguments = parser.parse_args()
    arguments.sets = [arguments.data / name for name in arguments.sets] if arguments.sets else sets_in(arguments.data)
    TABLES[arguments.table](arguments)
