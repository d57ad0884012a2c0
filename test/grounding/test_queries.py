import pytest

from g2mot_ros.grounding.criteria import Unanswerable, as_prompt
from g2mot_ros.grounding.queries import Query, parse_queries
from g2mot_ros.grounding.settings import resolve_grounding

HORSE = Query(
    caption="horse that is in a river",
    class_name="horse",
    synonyms=["pony"],
    definition="mammal with hooves",
    attributes=["white", "in river"],
)


@pytest.mark.parametrize(
    "given", ["red car; dog", ["red car", "dog"], '["red car", "dog"]', "[red car, dog]", "red\tcar;dog;"]
)
def test_several_queries_can_be_written_in_any_of_these_ways(given):
    assert [query.label for query in parse_queries(given)] == ["red car", "dog"]


@pytest.mark.parametrize("given", ["", "  ", [], [""], ";"])
def test_empty_text_is_no_query(given):
    assert parse_queries(given) == ()


def test_a_record_may_be_text_or_nested_parameters_and_its_words_stay_words():
    expected = (Query(class_name="no", synonyms=["007", "null"]),)
    assert parse_queries("{class_name: no, synonyms: [007, null]}") == expected
    assert resolve_grounding({"query.class_name": "no", "query.synonyms": ["007", "null"]}).queries == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("car " * 200, "799 characters, and the limit is 500"),
        ("car " * 10_000, "40000 characters"),
        (["car"] * 33, "33 queries"),
        ("?!", "no word"),
        ("{colour: red}", "no 'colour'; valid: caption, class_name"),
        ("{attributes: [red]}", "is empty"),
        ("{class_name: [", "neither JSON nor YAML"),
        (7, "not int"),
        ("red 🚗", "the sign '🚗'"),
        ("!car", "the sign '!'"),
    ],
    ids=range(10),
)
def test_a_bad_query_is_refused_in_one_line(given, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        parse_queries(given)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("form", "phrases"),
    [
        ("caption", {"horse that is in a river"}),
        ("attributes", {"white horse in river"}),
        ("definition", {"white mammal with hooves in river"}),
        ("record", {"horse that is in a river", "pony that is in a river"}),
    ],
)
def test_each_prompt_form_tells_the_detector_only_its_part(form, phrases):
    assert as_prompt(HORSE.in_form(form)).wanted[0].labels == phrases


def test_place_and_motion_are_kept_from_the_detector_and_exclusions_are_phrases_of_their_own():
    criteria = as_prompt(Query(caption="Moving white horses on the left, except foals"))
    assert criteria.wanted[0].labels == {"white horses"}
    assert criteria.wanted[0].conditions == {"across": {"left"}, "motion": {"moving"}}
    assert [each.labels for each in criteria.excluded] == [{"foals"}]


def test_another_script_is_not_put_to_an_english_detector():
    with pytest.raises(Unanswerable, match="only English"):
        as_prompt(Query(caption="白い車"))
