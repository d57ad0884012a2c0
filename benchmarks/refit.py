"""Leave-one-set-out: fit auto's settings afresh without a set, then score them on that set.

    python benchmarks/refit.py DATA [--rounds 16]

The search starts in the middle of each setting's declared range, not from the defaults, and is an evolution strategy
on a quick stand-in for HOTA. Settings that the stand-in cannot see keep their defaults. The scores are TrackEval's.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from cells import REGIMES, delivered, recordings, score, sets_in, truth_of
from scipy.optimize import linear_sum_assignment
from tables import print_table

from g2mot_ros import Tracker
from g2mot_ros.core.settings import declared
from g2mot_ros.evaluation.judging import ious
from g2mot_ros.recordings.objects import Role

UNSEEN = ("look_", "coast_", "smoothing", "detection_share")  # images, and the boxes that are reported
PAIRS_A_ROUND = 10
SPREAD = 0.12  # of a range
CLUTTER, UNJUDGED = -1, -2


def ranges():
    sections = Tracker().config.sections
    return {
        f"{section}.{entry.name}": (entry.low, min(entry.high, 1000))
        for section in ("motion", "associator", "lifecycle")
        for entry in declared(type(sections[section].settings))
        if isinstance(entry.default, float) and not entry.name.startswith(UNSEEN)
    }


def settings_at(point, bounds):
    """From 0 to 1 along each range, on a log scale where the range is positive."""
    shares = zip(bounds.items(), point.clip(1e-6, 1 - 1e-6).tolist(), strict=True)
    return {key: low * (high / low) ** x if low > 0 else low + x * (high - low) for (key, (low, high)), x in shares}


@cache
def matched(recording):
    """Each frame, the true object of each of its detections, and the objects that count in it."""
    truth, frames = truth_of(recording), []
    truth = truth.where(truth.roles <= Role.DISTRACTOR)
    names = np.where(truth.roles == Role.COUNTED, np.unique(truth.ids, return_inverse=True)[1], UNJUDGED)
    for frame, span in zip(recording.sequence.frames(), truth.spans(recording.every_frame()), strict=True):
        overlap, here = ious(frame.boxes, truth.boxes[span]), names[span]
        rows, columns = linear_sum_assignment((overlap > 0.5) * (overlap + frame.scores[:, None]), maximize=True)
        owners = np.append(np.full(len(frame.boxes), CLUTTER), UNJUDGED)  # the last is for tracks on prediction
        owners[rows] = np.where(overlap[rows, columns] > 0.5, here[columns], CLUTTER)
        frames.append((frame, owners, here[here >= 0]))
    return frames


def quick_hota(folder, regime, settings):
    """HOTA at an IoU of 0.5, with each track's box taken to be its detection's."""
    association = union = 0.0
    for recording in recordings(folder, False):
        tracker, ids, owners, present = Tracker.from_preset("auto", settings), [], [], []
        for (frame, objects, names), kept in zip(matched(recording), delivered(recording, regime)[0], strict=True):
            if kept:
                tracks = tracker.update(frame.boxes, frame.scores, stamp=frame.stamp)
                ids.append(tracks.ids), owners.append(objects[tracks.detection_index]), present.append(names)
        ids, owners, present = map(np.concatenate, (ids, owners, present))
        ids, owners = ids[owners != UNJUDGED], owners[owners != UNJUDGED]
        pairs, shared = np.unique((ids << 32 | owners)[owners >= 0], return_counts=True)
        track, owner = np.divmod(pairs, 1 << 32)
        association += (shared**2 / (np.bincount(ids)[track] + np.bincount(present)[owner] - shared)).sum()
        union += len(ids) + len(present) - shared.sum()
    return np.sqrt(association / union)


def fit(folders, bounds, rounds):
    random, point = np.random.default_rng(0), np.full(len(bounds), 0.5)
    for done in range(rounds):
        steps = random.normal(0, SPREAD * (1 - 0.6 * done / rounds), (PAIRS_A_ROUND, len(point)))
        trials = point + np.vstack([steps, -steps])
        worth = [
            np.mean([quick_hota(each, regime, settings_at(trial, bounds)) for each in folders for regime in REGIMES])
            for trial in trials
        ]
        best = np.argsort(worth)[::-1][: PAIRS_A_ROUND // 2]
        point = np.average(trials[best], axis=0, weights=np.arange(len(best), 0, -1)).clip(0, 1)
    return settings_at(point, bounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=16)
    arguments = parser.parse_args()
    folders, rows = sets_in(arguments.data), []
    for left_out in folders:
        fitted = fit([each for each in folders if each != left_out], ranges(), arguments.rounds)
        name = "auto " + " ".join(f"{key}={value:.8f}" for key, value in fitted.items())
        rows.append([left_out.name, *(score(left_out, regime, name)["HOTA"] for regime in REGIMES)])
    print_table(["Left out", *REGIMES], rows, digits=1)
