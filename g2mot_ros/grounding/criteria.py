"""From a query to what a track must show to answer it, and a plain account of that for the user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from g2mot_ros.grounding.matching import Labels, Match
from g2mot_ros.grounding.queries import Query, described
from g2mot_ros.grounding.wording import (
    Conditions,
    Reading,
    read_attribute,
    read_caption,
    read_things,
    without_place_and_motion,
    words,
)
from g2mot_ros.inference.text import is_latin

ANY_CLASS = ("object", "thing", "anything", "everything", "all")


class Unanswerable(ValueError):
    """Answering a part of the query would give tracks that were not asked for."""


@dataclass(frozen=True)
class Criterion:
    labels: frozenset[str]  # any of these; none for any class at all
    conditions: Conditions
    lacking: Sequence[str] = ()  # classes that were listed too, and that the detector has not given

    def __str__(self) -> str:
        parts = [" or ".join(sorted(self.labels))] * bool(self.labels)
        parts += ["moving " * (fact == "heading") + " or ".join(sorted(x)) for fact, x in self.conditions.items()]
        return ", ".join(parts) or "anything"


@dataclass(frozen=True)
class Criteria:
    """Under an open-vocabulary detector, the labels are the phrases of its prompt."""

    wanted: Sequence[Criterion]  # any of these
    excluded: Sequence[Criterion] = ()

    def __str__(self) -> str:
        lacking = " or ".join(repr(name) for each in self.wanted for name in each.lacking)
        account = "; not ".join(["; or ".join(map(str, self.wanted)), *map(str, self.excluded)])
        return f"{account}; the detector has given no class for {lacking}" if lacking else account


def over_labels(query: Query, labels: Labels) -> Criteria:
    """For a closed-set detector. Raises Unanswerable."""
    if query.class_name:
        caption = read_caption(query.wanted, labels.knows)  # its other words restate the attributes, if there are any
        readings = [Reading([query.class_name], caption.conditions, [] if query.attributes else caption.unjudged)]
    else:
        readings = read_things(query.wanted, labels.knows)
    for reading in readings:
        for attribute in query.attributes:
            read_attribute(attribute, reading)
        if not (reading.names or query.definition or reading.conditions):
            raise Unanswerable("it names nothing to track")
    present = [each for each in readings if not _is_absent(each, labels)] or readings[:1]
    first, *others = (_criterion(each, query, labels) for each in present)
    absent = [name for each in readings if each not in present for name in each.names]
    unwanted = [each for text in query.excluded for each in read_things(text, labels.knows)]
    excluded = [_criterion(each, Query(), labels) for each in unwanted if not _is_absent(each, labels)]
    return Criteria([replace(first, lacking=[*first.lacking, *absent]), *others], excluded)


def _is_absent(reading: Reading, labels: Labels) -> bool:
    """Whether it names only everyday classes that the detector lacks, which are never taken for others."""
    return bool(reading.names) and all(labels.knows(name) and not labels.exactly(name).labels for name in reading.names)


def _criterion(reading: Reading, query: Query, labels: Labels) -> Criterion:
    names = reading.names or [""] * bool(query.definition)
    if len(names) == 1 and names[0] in ANY_CLASS and not labels.knows(names[0]):
        names = []
    matches = {name: _match(name, query, labels) for name in names}
    lacking = [name or query.definition for name, match in matches.items() if not match.labels]
    # Of "cars and trucks", the cars are wanted even before any truck has been seen.
    if lacking and (len(lacking) == len(matches) or not all(map(labels.knows, lacking))):
        foreign = "" if labels.knows(lacking[0]) else ", by spelling or by its meaning in English"
        raise Unanswerable(f"the detector has given no class for {lacking[0]!r}{foreign}")
    if unjudged := [*filter(None, (match.unjudged for match in matches.values())), *reading.unjudged]:
        raise Unanswerable(
            f"{' and '.join(map(repr, unjudged))} cannot be judged from a label, a colour, a place or motion; "
            "leave it out, or use the grounding_dino detector"
        )
    return Criterion(frozenset().union(*(match.labels for match in matches.values())), reading.conditions, lacking)


def _match(name: str, query: Query, labels: Labels) -> Match:
    """The first of these that finds a label: name, synonyms and definition by spelling, and then by meaning."""
    if (own := labels.exactly(name)).labels:
        return own
    if found := _whole([labels.exactly(synonym) for synonym in query.synonyms]):
        return Match(found)
    genus = read_caption(query.definition, labels.knows).names[:1]  # "a bird with webbed feet"
    if not name and len(found := frozenset().union(*(labels.exactly(each).labels for each in genus))) == 1:
        return Match(found)
    if name and (own := labels.by_meaning(name)).labels:
        return own
    if found := _whole([labels.by_meaning(synonym) for synonym in query.synonyms]):
        return Match(found)
    return labels.by_definition(query.definition) if query.definition and not labels.knows(name) else Match()


def _whole(matches: list[Match]) -> frozenset[str]:
    return frozenset().union(*(match.labels for match in matches if not match.unjudged))


def as_prompt(query: Query) -> Criteria:
    """For an open-vocabulary detector, which judges all but place and motion. Raises Unanswerable."""
    reading = Reading()
    attributes = [rest for each in query.attributes if (rest := without_place_and_motion(each, reading))]
    caption = without_place_and_motion(query.wanted, reading)
    phrase = caption or described(words(query.class_name or query.definition), attributes)
    phrases = {phrase}
    for synonym in map(words, query.synonyms):
        swapped, count = re.subn(rf"\b{re.escape(words(query.class_name))}s?\b", synonym, phrase, count=1)
        phrases.add(swapped if count and query.class_name else described(synonym, attributes))
    excluded = []
    for text in query.excluded:
        rest = without_place_and_motion(text, other := Reading())
        if rest and other.conditions:
            raise Unanswerable(f"{text!r} cannot be excluded: name a thing, or a place or motion, but not both")
        excluded.append(Criterion(frozenset(filter(None, [rest])), other.conditions))
    if reading.unjudged or not phrase.strip():
        raise Unanswerable(f"nothing is {reading.unjudged[0]}" if reading.unjudged else "it names nothing to track")
    if not is_latin(" ".join([*phrases, *query.excluded])):
        raise Unanswerable("the detector reads only English")
    return Criteria([Criterion(frozenset(phrases), reading.conditions)], excluded)
