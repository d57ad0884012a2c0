"""People who walk to and fro in lanes, and come and go."""

import cv2
import numpy as np
from filmed import HEIGHT, WIDTH, texture, zigzag
from scenes import box

RATE_HZ = 10


def place(name, seconds):
    """A name is a letter for its look and a digit for its lane, such as `a1`."""
    lane = int(name[1])
    return box(320 + zigzag(seconds + 3 * lane, 20, 230), 45 + 90 * lane, 40, 70 + 2 * lane)


def picture(boxes):
    image = texture(0, WIDTH, HEIGHT, 40) // 4 + 96
    for name, corners in boxes.items():
        left, top, right, bottom = np.round(corners).astype(int)
        image[top:bottom, left:right] = cv2.resize(texture(ord(name[0]), 32, 32), (right - left, bottom - top))
    return image


def embedding(name, random, size=64):
    return np.random.default_rng(ord(name[0])).normal(size=size) + 0.4 * random.normal(size=size)


def frames(visits, seconds, seed=0, pictures=False, size=64):
    """Yields the names present and the arguments for `update`. `visits` has each name's first and last second."""
    random = np.random.default_rng(seed)
    for number in range(round(seconds * RATE_HZ)):
        now = number / RATE_HZ
        boxes = {name: place(name, now) for name, start, end in visits if start <= now < end}
        corners = np.reshape(list(boxes.values()), (-1, 4)) + random.normal(0, 0.7, (len(boxes), 4))
        given = {"boxes": corners, "scores": random.uniform(0.85, 0.95, len(boxes)), "stamp": now}
        if pictures:
            given["image"] = picture(boxes)
        else:
            given["embeddings"] = np.reshape([embedding(name, random, size) for name in boxes], (-1, size))
        yield list(boxes), given


def ids_of(tracker, visits, seconds, extra=lambda names, now: {}, **options):
    """The id with which each visit ended."""
    ids = [None] * len(visits)
    for names, given in frames(visits, seconds, **options):
        tracks = tracker.update(**given, **extra(names, given["stamp"]))
        assert len(set(tracks.ids)) == len(tracks)
        shown = {names[row]: number for row, number in zip(tracks.detection_index, tracks.ids, strict=True) if row >= 0}
        for index, (name, start, end) in enumerate(visits):
            if start <= given["stamp"] < end:
                ids[index] = shown.get(name, ids[index])
    return ids
