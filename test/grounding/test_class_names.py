import pytest

from g2mot_ros.grounding.class_names import class_names
from g2mot_ros.grounding.settings import resolve_grounding

NAMES = {"0": "person", "1": "traffic light", "2": "no"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coco.names", "person\ntraffic light\nno\n\n"),
        ("windows.txt", "\ufeff# mine\r\nperson \r\ntraffic\xa0light\r\nno"),
        ("numbered.txt", "0  person\n\n2: no\n1\ttraffic light\n"),
        ("sheet.csv", 'My classes;\nid;name;note\n0.0;person;x\n1;"traffic light";\n2;no;\n;;\n'),
        ("reversed.csv", "name,id\nperson,0\nno,2\ntraffic light,1\n"),
        ("column.csv", "Class name\nperson\ntraffic light\nno\n"),
        ("row.txt", "person, traffic light, no\n"),
        ("data.yaml", "path: x\nnames:\n  0: person\n  1: traffic light\n  2: no\n"),
        ("old.yml", "nc: 3\nnames: [person, traffic light, no]\n"),
        ("config.json", '{\n\t"id2label": {"0": "person", "1": "traffic light", "2": "no"}}'),
    ],
)
def test_label_files_are_read_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert class_names(str(tmp_path / name)) == NAMES


def test_a_list_may_be_given_in_place():
    assert class_names("person, traffic light,no") == NAMES
    assert class_names(resolve_grounding({"grounding.labels": ["cat"]}).settings.labels) == {"0": "cat"}
    assert (class_names("coco")["2"], class_names("coco")["79"]) == ("car", "toothbrush")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"cat\n\ndog\n", "line 2 is empty"),
        (b"0 cat\n1 dog\n1 cow\n", "line 3 .* a new id"),
        (b"0\n1\n", "names no class"),
        ("cat\ndog".encode("utf-16"), "must be UTF-8"),
        (None, "neither coco"),
    ],
)
def test_a_list_that_could_give_wrong_names_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        class_names(str(tmp_path / "labels.txt"))
