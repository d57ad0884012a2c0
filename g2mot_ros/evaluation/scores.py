"""HOTA, CLEAR and identity measures. All the arithmetic is TrackEval's, but for the matching of whole identities."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from g2mot_ros.evaluation.judging import MATCH_IOU, Judged
from g2mot_ros.recordings.objects import Objects, Role

Tally: TypeAlias = dict[str, dict[str, Any]]  # TrackEval's results for one sequence, by family of measures

FAMILIES = ("HOTA", "CLEAR", "Identity")
MAX_CLASSES = 200
MAX_ID_PAIRS = 20_000_000  # HOTA keeps 20 tables of this many numbers


@cache
def _metric(family: str) -> Any:
    from trackeval import metrics

    return getattr(metrics, family)({"PRINT_CONFIG": False})


def tally(truth: Objects, tracks: Objects, frames: list[Judged], families: Iterable[str] = FAMILIES) -> Tally:
    data: dict[str, Any] = {"similarity_scores": [frame.iou for frame in frames], "num_timesteps": len(frames)}
    sides = {"gt": [truth.ids[x.truth] for x in frames], "tracker": [tracks.ids[x.tracks] for x in frames]}
    for side, ids in sides.items():
        distinct = np.unique(np.concatenate([np.empty(0, np.int64), *ids]))
        data[f"{side}_ids"] = [np.searchsorted(distinct, frame) for frame in ids]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(distinct), sum(map(len, ids))
    true_ids, track_ids = data["num_gt_ids"], data["num_tracker_ids"]
    if true_ids * track_ids > MAX_ID_PAIRS:
        raise ValueError(f"{true_ids:,} objects and {track_ids:,} tracks are past the limit of {MAX_ID_PAIRS:,} pairs")
    return {family: (_identity if family == "Identity" else _metric(family).eval_sequence)(data) for family in families}


def _identity(data: dict[str, Any]) -> dict[str, Any]:
    """TrackEval's own pads this matching to a square of all ids: 22 GB for 10 objects and 30,000 short tracks."""
    together = np.zeros((data["num_gt_ids"], data["num_tracker_ids"]))
    for true_ids, track_ids, iou in zip(data["gt_ids"], data["tracker_ids"], data["similarity_scores"], strict=True):
        rows, columns = np.nonzero(iou >= MATCH_IOU)
        together[true_ids[rows], track_ids[columns]] += 1
    right = int(together[linear_sum_assignment(together, maximize=True)].sum())
    counts = {"IDTP": right, "IDFN": data["num_gt_dets"] - right, "IDFP": data["num_tracker_dets"] - right}
    return dict(_metric("Identity").combine_sequences({0: counts}))


def pooled(tallies: list[Tally]) -> Tally:
    """Several sequences as one, weighted as TrackEval does."""
    return {
        family: _metric(family).combine_sequences({index: each[family] for index, each in enumerate(tallies)})
        for family in tallies[0]
    }


def hota(tallies: list[Tally]) -> float:
    return 100 * float(pooled(tallies)["HOTA"]["HOTA"].mean())


def summary(tallies: list[Tally]) -> dict[str, float]:
    """The usual figures, in percent but for the counts."""
    total = pooled(tallies)
    shares = {name: total["HOTA"][name].mean() for name in ("HOTA", "DetA", "AssA")}
    shares |= {"MOTA": total["CLEAR"]["MOTA"], "IDF1": total["Identity"]["IDF1"]}
    counts = {"IDSW": "IDSW", "Frag": "Frag", "FP": "CLR_FP", "FN": "CLR_FN"}
    percent: dict[str, float] = {name: round(100 * float(share), 3) for name, share in shares.items()}
    return percent | {name: int(total["CLEAR"][key]) for name, key in counts.items()}


def labels_agree(truth: Objects, tracks: Objects) -> bool:
    """Whether the tracks' labels are of the truth's vocabulary."""
    return bool(set(truth.counted().labels.tolist()) & set(tracks.labels.tolist()) - {""})


def by_class(truth: Objects, tracks: Objects) -> Iterator[tuple[str, Objects, Objects]]:
    """Each class with its truth and tracks. A track with no usable label is of its match's class, or else of all."""
    labelled = labels_agree(truth, tracks)
    names = set(truth.counted().labels.tolist()) | set(tracks.labels.tolist() if labelled else ())
    if len(names) > MAX_CLASSES:
        raise ValueError(f"there are {len(names):,} classes, past the limit of {MAX_CLASSES}")
    for name in sorted(names):
        other = (truth.roles == Role.COUNTED) & (truth.labels != name)
        if labelled:
            yield name, truth.where(~other), tracks.where(tracks.labels == name)
        else:
            yield name, replace(truth, roles=np.where(other, Role.DISTRACTOR, truth.roles)), tracks
