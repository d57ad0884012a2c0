"""The camera's shift, from the boxes alone: the offset on which the tracks and their detections agree."""

import math

import numpy as np

from g2mot_ros.core.arrays import Ints, Record, Records
from g2mot_ros.core.kernels import kernel

FEWEST_ANCHORS, MOST_ANCHORS = 3, 24
PROPOSING_ANCHORS = 5
MOST_PROPOSALS = 400
WORST_MISFIT = 30.0  # squared standard deviations, past which a detection explains nothing
HALF_MISFIT = 8.0  # the same, where it counts for half
WIDEST_PAN = 20.0  # box sizes
WELL_EXPLAINED, BARELY_EXPLAINED = 0.7, 0.5  # shares of the anchors
SHAKE_RATE = 0.05

SHAKE = np.dtype([("speed_var", float)])  # of the shifts so far, in box sizes per second
# A detection that one anchor track may have moved to.
OFFER = np.dtype([("anchor", np.int64), ("offset", float, 2), ("precision", float, 2), ("size_misfit", float)])
# How well one shift explains the frame, and the normal equations of a better one.
FIT = np.dtype([("support", float), ("explained", float), ("precision", float, 2), ("pull", float, 2)])


@kernel
def camera_shift(
    tracks: Records, detections: Records, shake: Record, rules: Record, interval_s: float
) -> tuple[float, float]:
    """Refines a still camera. A far shift is sought only when that explains few tracks, and must explain more."""
    anchors = _anchors(tracks)
    if len(anchors) < FEWEST_ANCHORS or interval_s <= 0 or not rules.camera_share:
        return 0.0, 0.0
    area = _usual_area(tracks, anchors)
    shift_var = (shake.speed_var + rules.camera_speed**2) * area * interval_s**2
    fits = np.zeros(1, FIT)
    fit = fits[0]
    panned = False
    offers = _offers(tracks, anchors, detections, 0.0)
    _explain(offers, 0.0, 0.0, fit)
    if fit.explained < WELL_EXPLAINED * len(anchors):
        offers = _offers(tracks, anchors, detections, WIDEST_PAN * math.sqrt(area))
        x, y = _best_proposal(offers, len(anchors), shift_var, fit.support + rules.pan_evidence, fit)
        panned = x != 0 or y != 0
        shift_var += x**2 + y**2
        _explain(offers, x, y, fit)
    x, y = _refined(fit, shift_var)
    _explain(offers, x, y, fit)
    if fit.explained < 1:
        return 0.0, 0.0
    _learn_shake(shake, fit, area * interval_s**2)
    x, y = _refined(fit, shift_var)
    share = 1.0 if panned else rules.camera_share * fits[0].explained / (fits[0].explained + 0.5)
    return share * x, share * y


@kernel
def _anchors(tracks: Records) -> Ints:
    """A sample of the confirmed tracks that were seen in the previous frame."""
    rows, count = np.empty(len(tracks), np.int64), 0
    for row, track in enumerate(tracks):
        if track.confirmed and not track.misses:
            rows[count] = row
            count += 1
    kept = min(count, MOST_ANCHORS)
    for place in range(kept):
        rows[place] = rows[place * count // kept]
    return rows[:kept]


@kernel
def _usual_area(tracks: Records, anchors: Ints) -> float:
    total = weights = 0.0
    for row in anchors:
        total += tracks[row].box[2] * tracks[row].box[3] / tracks[row].box_var[0]
        weights += 1 / tracks[row].box_var[0]
    return total / weights


@kernel
def _offers(tracks: Records, anchors: Ints, detections: Records, further: float) -> Records:
    """By anchor: the trusted detections of about its size, within its own reach and `further`."""
    offers, count = np.empty(4 * len(anchors), OFFER), 0
    for row in anchors:
        box, box_var = tracks[row].box, tracks[row].box_var
        across = further + math.sqrt(WORST_MISFIT * box_var[0]) + box[2] / 4
        down = further + math.sqrt(WORST_MISFIT * box_var[1]) + box[3] / 4
        for detection in detections:
            x, y, noise_var = detection.box[0] - box[0], detection.box[1] - box[1], detection.noise_var
            if (abs(x) > across) | (abs(y) > down) or detection.trust < 0:
                continue
            misfit = (detection.box[2] - box[2]) ** 2 / (box_var[2] + noise_var[2])
            misfit += (detection.box[3] - box[3]) ** 2 / (box_var[3] + noise_var[3])
            if misfit < WORST_MISFIT:
                if count == len(offers):
                    offers = _doubled(offers)
                offer = offers[count]
                offer.anchor, offer.offset[0], offer.offset[1], offer.size_misfit = row, x, y, misfit / 2
                offer.precision[0], offer.precision[1] = (
                    1 / (box_var[0] + noise_var[0]),
                    1 / (box_var[1] + noise_var[1]),
                )
                count += 1
    return offers[:count]


@kernel
def _doubled(offers: Records) -> Records:
    larger = np.empty(2 * len(offers), OFFER)
    for index, offer in enumerate(offers):
        larger[index] = offer
    return larger


@kernel
def _explain(offers: Records, x: float, y: float, fit: Record) -> None:
    """Each anchor takes the offer that fits best under this shift."""
    fit.explained = fit.precision[0] = fit.precision[1] = fit.pull[0] = fit.pull[1] = 0.0
    best, least, odds = 0, WORST_MISFIT, 1.0
    for index, offer in enumerate(offers):
        misfit = offer.size_misfit + (offer.offset[0] - x) ** 2 * offer.precision[0]
        misfit += (offer.offset[1] - y) ** 2 * offer.precision[1]
        if misfit < least:
            best, least = index, misfit
        if least < WORST_MISFIT and (index + 1 == len(offers) or offers[index + 1].anchor != offer.anchor):
            weight = 1 / (1 + (least / HALF_MISFIT) ** 2)
            odds *= (4 + WORST_MISFIT) / (4 + least)
            fit.explained += weight
            for axis in range(2):
                fit.precision[axis] += weight * offers[best].precision[axis]
                fit.pull[axis] += weight * offers[best].precision[axis] * offers[best].offset[axis]
            least = WORST_MISFIT
    fit.support = 3 * math.log(odds)  # Student's t, 4 degrees of freedom


@kernel
def _best_proposal(offers: Records, anchors: int, shift_var: float, to_beat: float, fit: Record) -> tuple[float, float]:
    """Each like-sized offer of a few anchors proposes its offset. Far ones need more support."""
    best, tried, passed = (0.0, 0.0), 0, -1
    for index, offer in enumerate(offers):
        passed += index == 0 or offers[index - 1].anchor != offer.anchor
        if passed % math.ceil(anchors / PROPOSING_ANCHORS) or offer.size_misfit > HALF_MISFIT / 2:
            continue
        x, y = offer.offset[0], offer.offset[1]
        _explain(offers, x, y, fit)
        support = fit.support - 1.5 * math.log(1 + (x**2 + y**2) / (shift_var + 1 / offer.precision[0]))
        if support > to_beat and fit.explained > BARELY_EXPLAINED * anchors:
            best, to_beat = (x, y), support
        tried += 1
        if tried == MOST_PROPOSALS:
            break
    return best


@kernel
def _refined(fit: Record, shift_var: float) -> tuple[float, float]:
    return fit.pull[0] / (fit.precision[0] + 1 / shift_var), fit.pull[1] / (fit.precision[1] + 1 / shift_var)


@kernel
def _learn_shake(shake: Record, fit: Record, unit: float) -> None:
    """From how far the common offset exceeds its own noise."""
    excess = 0.0
    for axis in range(2):
        excess += ((fit.pull[axis] / fit.precision[axis]) ** 2 - 2 / fit.precision[axis]) / (2 * unit)
    shake.speed_var = max(shake.speed_var + SHAKE_RATE * (min(excess, 4 * shake.speed_var + 1) - shake.speed_var), 0.0)
