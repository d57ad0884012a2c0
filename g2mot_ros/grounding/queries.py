"""What to track: a caption, or G2MOT's record of class name, synonyms, definition and attributes."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

MAX_CHARACTERS = 500
MAX_QUERIES = MAX_PHRASES = 32
MAX_WRITTEN = 20_000

Form: TypeAlias = Literal["record", "caption", "attributes", "definition"]
PAPER_FORMS: tuple[Form, ...] = ("caption", "attributes", "definition")
FORMS: tuple[Form, ...] = (*PAPER_FORMS, "record")

_EXCEPT = re.compile(
    r",? \(?(?:except(?: for)?|(?:while )?excluding|other than|apart from|but not|and not) "
    r"|, not |(?:(?<=thing)|(?<=\ball)) but ",
    re.IGNORECASE,
)
_SIGN = re.compile(r"[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]|(?<!\S)!(?=\w)")  # emoji, and "!car"


def _tidy(text: str) -> str:
    """One line of printable text, since it becomes a label."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"has {len(text)} characters, and the limit is {MAX_CHARACTERS}")
    if text and not any(letter.isalnum() for letter in text):
        raise ValueError("has no word in it")
    if sign := _SIGN.search(text):
        raise ValueError(f"has the sign {sign[0]!r}, which cannot be read; say it in words")
    return text


_Text = Annotated[str, AfterValidator(_tidy)]
_Texts = Annotated[
    tuple[_Text, ...],
    Field(max_length=MAX_PHRASES),
    BeforeValidator(lambda given: (given,) if isinstance(given, str) else given),
    AfterValidator(lambda texts: tuple(filter(None, texts))),
]


class Query(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    caption: _Text = ""
    class_name: _Text = ""
    synonyms: _Texts = ()
    definition: _Text = ""
    attributes: _Texts = ()
    exclude: _Texts = ()

    @property
    def label(self) -> str:
        """What its tracks are called."""
        return self.caption or described(self.class_name or self.definition, self.attributes)

    @property
    def excluded(self) -> tuple[str, ...]:
        return (*_EXCEPT.split(self.caption)[1:], *self.exclude)

    @property
    def wanted(self) -> str:
        """The caption, up to any "except"."""
        return _EXCEPT.split(self.caption)[0]

    def in_form(self, form: Form) -> "Query":
        """With only what one of the paper's prompt forms tells. A query that lacks that part stays whole."""
        if form == "caption" and self.caption:
            return Query(caption=self.caption, exclude=self.exclude)
        if form == "attributes" and self.class_name:
            return Query(class_name=self.class_name, attributes=self.attributes, exclude=self.exclude)
        if form == "definition" and self.definition:
            return Query(definition=self.definition, attributes=self.attributes, exclude=self.exclude)
        return self


def described(noun: str, attributes: Sequence[str]) -> str:
    """Single words go before the noun and longer attributes after it: "white horse in river"."""
    return " ".join([*(each for each in attributes if " " not in each), noun, *(x for x in attributes if " " in x)])


def parse_queries(given: object) -> tuple[Query, ...]:
    """From captions separated by ";", a record in JSON or YAML's {key: value}, or a list of those. Empty text is none.

    Raises ValueError, with one line.
    """
    items = given if isinstance(given, list | tuple) else [given]
    found = [each for item in items for each in (_split(item) if isinstance(item, str) else [item])]
    if len(found) > MAX_QUERIES:
        raise ValueError(f"{len(found)} queries were given, and the limit is {MAX_QUERIES}")
    return tuple(dict.fromkeys(map(_query, found)))


def _split(text: str) -> list[Any]:
    if len(text) > MAX_WRITTEN:
        raise ValueError(f"the query has {len(text)} characters, and the limit is {MAX_CHARACTERS} for each text")
    if not text.lstrip().startswith(("{", "[")):
        return [part for part in text.split(";") if part.strip()]
    try:
        loaded = yaml.load(text, yaml.BaseLoader)  # every value stays text
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"the query {text[:40]!r} starts as a record or list, but is neither JSON nor YAML") from error
    return loaded if isinstance(loaded, list) else [loaded]


def _query(given: object) -> Query:
    if not isinstance(given, str | Mapping | Query):
        raise ValueError(f"a query must be text or a record, not {type(given).__name__}; put it in quotes")
    try:
        query = Query.model_validate({"caption": given} if isinstance(given, str) else given)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            raise ValueError(
                f"a query has no {first['loc'][0]!r:.40}; valid: {', '.join(Query.model_fields)}"
            ) from None
        raise ValueError(f"the query's {first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None
    if not (query.caption or query.class_name or query.definition):
        raise ValueError("the query is empty: it needs a caption, a class_name or a definition")
    return query
