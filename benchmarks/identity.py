"""Whether objects that return get their ids back, how well one can be followed, and what that costs.

    python benchmarks/identity.py returns DATA [--shift SECONDS]
    python benchmarks/identity.py follow DATA/SET ...
    python benchmarks/identity.py cost DATA
    python benchmarks/identity.py turnover [--frames N]

DATA has a folder of MOTChallenge sequences with pictures for each set. docs/identity.md defines the measures.
"""

import argparse
import copy
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from cells import recordings, sets_in, truth_of
from scipy.optimize import linear_sum_assignment
from tables import print_table

from g2mot_ros import Tracker
from g2mot_ros.core.geometry import iou
from g2mot_ros.recordings.objects import Role

BLIND_S, CYCLE_S, FIRST_BLIND_S = 6.0, 14.0, (2.0, 5.0, 8.0)
AWAY_S, WINDOW_S = 4.0, 1.0


def update(tracker, frame):
    return tracker.update(frame.boxes, frame.scores, stamp=frame.stamp, image=frame.image)


def overlaps(truth, frame, boxes):
    """The frame's true ids, and their IoU with each box."""
    present = truth.where((truth.frames == frame.number) & (truth.roles == Role.COUNTED))
    table = [[iou(true, box) for box in np.ascontiguousarray(boxes)] for true in present.boxes]
    return present.ids, np.reshape(table, (len(present.ids), len(boxes)))


def matches(truth, frame, boxes):
    """By true id, the row of its box."""
    people, table = overlaps(truth, frame, boxes)
    pairs = zip(*linear_sum_assignment(table * (table >= 0.5), maximize=True), strict=True)
    return {people[row]: column for row, column in pairs if table[row, column] >= 0.5}


def mode(values):
    return Counter(values[::-1].tolist()).most_common(1)[0][0]


def count_returns(stamps, people, ids):
    """From one row for each match."""
    counts = Counter()
    for person in np.unique(people):
        own = stamps[people == person]
        for place in np.flatnonzero(np.diff(own, prepend=-np.inf) >= AWAY_S):
            now = own[place]
            number = mode(ids[(people == person) & (stamps >= now) & (stamps <= now + WINDOW_S)])
            counts.update(arrivals=1, returns=int(place > 0))
            if (earlier := (ids == number) & (stamps < now)).any():
                last = stamps[earlier][-1]
                is_own = mode(people[earlier & (stamps >= last - WINDOW_S)]) == person
                counts.update(kept=int(is_own and place > 0), stolen=int(not is_own and now - last >= AWAY_S))
    return counts


def returns_in(shift_s, folder):
    counts = Counter()
    for recording in recordings(folder, True):
        latest_s = recording.length / recording.rate_hz - BLIND_S - WINDOW_S
        starts = [np.inf, *(start + shift_s for start in FIRST_BLIND_S if start + shift_s < latest_s)]
        runs = [(start, Tracker(), []) for start in starts]
        for frame in recording.sequence.frames():
            stamp = frame.number / recording.rate_hz
            for start, tracker, rows in runs:
                if stamp < start or (stamp - start) % CYCLE_S >= BLIND_S:
                    tracks = update(tracker, frame)
                    found = matches(truth_of(recording), frame, tracks.boxes)
                    rows += [(stamp, person, tracks.ids[row]) for person, row in found.items()]
        counts += sum((count_returns(*np.transpose(rows)) for _, _, rows in runs), Counter())
    return counts


def returns(arguments):
    folders = sets_in(arguments.data)
    with ProcessPoolExecutor(2) as pool:
        counts = dict(
            zip((each.name for each in folders), pool.map(partial(returns_in, arguments.shift), folders), strict=True)
        )
    counts["All"] = sum(counts.values(), Counter())
    columns = ("returns", "kept", "arrivals", "stolen")
    print_table(["Set", *columns], [[name, *(each[column] for column in columns)] for name, each in counts.items()])


def following_in(recording):
    """A copy of the tracker follows each person, from the first track on them that has been on nobody else."""
    truth, scout, followers, borne, counts = truth_of(recording), Tracker(), {}, defaultdict(set), Counter()
    scout.warm_up(predict=False)
    for frame in recording.sequence.frames():
        detected = matches(truth, frame, frame.boxes)
        for person, tracker in followers.items():
            update(tracker, frame)
            people, table = overlaps(truth, frame, tracker.target.tracks.boxes)
            shown, own = table.shape[1], table[people == person].sum()
            counts.update(shown=shown, right=int(0 < own == table.max(initial=0)), close=int(own >= 0.5))
            counts.update(detected=int(person in detected), covered=shown * (person in detected))
        tracks = update(scout, frame)
        for person, row in matches(truth, frame, tracks.boxes).items():
            borne[tracks.ids[row]].add(person)
            if person not in followers and len(borne[tracks.ids[row]]) == 1:
                followers[person] = copy.deepcopy(scout, {id(scout._embedder): scout._embedder})
                followers[person].follow(tracks.ids[row])
    return counts + Counter(people=len(followers))


def following_at(folder, place):
    return following_in(recordings(folder, True)[place])


def follow(arguments):
    rows = []
    with ProcessPoolExecutor(2) as pool:
        jobs = {
            each: pool.map(partial(following_at, each), range(len(recordings(each, True)))) for each in arguments.sets
        }
        for folder, parts in jobs.items():
            n = sum(parts, Counter())
            shares = n["right"] / n["shown"], n["close"] / n["shown"], n["covered"] / n["detected"]
            rows.append([folder.name, n["people"], *(100 * share for share in shares)])
    print_table(["Set", "People", "Right, %", "IoU of 0.5, %", "There when detected, %"], rows)


def cost(arguments):
    rows = []
    for folder in sets_in(arguments.data):
        spent, frames = np.zeros(2), 0
        for recording in recordings(folder, True):
            trackers = [Tracker.from_preset("auto", {"identity.rule": rule}) for rule in ("none", "gallery")]
            for tracker in trackers:
                tracker.warm_up(predict=False)
            for frame in recording.sequence.frames():
                frames += 1
                for turn in (frames % 2, 1 - frames % 2):  # the second finds the picture in the cache
                    start = time.perf_counter()
                    update(trackers[turn], frame)
                    spent[turn] += time.perf_counter() - start
        rows.append([folder.name, *(1e3 * spent / frames), 100 * (spent[1] / spent[0] - 1)])
    print_table(["Set", "Without, ms", "With, ms", "Added, %"], rows)


def turnover(arguments):
    """Ten lanes at 10 Hz. A new object enters each every 4 s, and none returns."""
    random, tracker, lanes, rows = np.random.default_rng(0), Tracker(), np.arange(10), []
    looks, start = random.standard_normal((10, 128)), time.perf_counter()
    for number in range(1, arguments.frames + 1):
        ages = (number + 4 * lanes) % 40
        looks[ages == 0] = random.standard_normal((np.count_nonzero(ages == 0), 128))
        corners = np.column_stack([20.0 * ages, 100.0 * lanes])
        embeddings = looks + 0.4 * random.standard_normal((10, 128))
        tracker.update(np.hstack([corners, corners + 60]), np.full(10, 0.9), stamp=number / 10, embeddings=embeddings)
        if number % (tenth := arguments.frames // 10) == 0:
            memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            rows.append([number, tracker.counts.ids, 1e6 * (time.perf_counter() - start) / tenth, memory_mb])
            start = time.perf_counter()
    print_table(["Frames", "Ids", "Microseconds a frame", "Peak memory, MB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {job: commands.add_parser(job.__name__) for job in (returns, follow, cost, turnover)}
    for job, each in parsers.items():
        each.set_defaults(job=job)
    for job in (returns, cost):
        parsers[job].add_argument("data", type=Path)
    parsers[returns].add_argument(
        "--shift", type=float, default=0.0, help="seconds by which the blind spells come later"
    )
    parsers[follow].add_argument("sets", type=Path, nargs="+")
    parsers[turnover].add_argument("--frames", type=int, default=1_000_000)
    arguments = parser.parse_args()
    arguments.job(arguments)


if __name__ == "__main__":
    main()
