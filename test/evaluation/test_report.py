import base64
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
from recorded import Types, g2mot, refusal, stamp_of, walkers, write_sequence

pytest.importorskip("trackeval")

MARKUP = '</text></svg><script>document.title="$x^$"</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_pictures_each_switch_loads_nothing_and_keeps_markup_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    types, messages = Types(), []
    for n in range(1, 13):
        truth = [(f"{name}{MARKUP}", *box, 1, MARKUP * name) for name, *box in walkers(n)]
        tracks = [(f"{n // 5}{MARKUP}", *truth[0][1:]), ("steady", *truth[1][1:])]
        messages += [
            ("/image", stamp_of(n), types.image(stamp_of(n), np.full((120, 160, 3), 20 * n, np.uint8))),
            ("/truth", stamp_of(n), types.boxes(stamp_of(n), truth)),
            ("/tracks", stamp_of(n), types.boxes(stamp_of(n), tracks)),
        ]
    types.write("<b>run", messages)
    assert g2mot("eval <b>run --tracks /tracks --report report.html") == 0
    page = Page("report.html")
    assert not {tag for tag, _ in page.tags} & {"script", "b", "link"}
    assert {MARKUP, "<b>run", f"2{MARKUP}"} <= set(page.texts)
    links = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(link.startswith("data:image/") for link in links)
    crops = [base64.b64decode(link.partition(",")[2]) for link in links if "image/jpeg" in link]
    greys = [int(cv2.imdecode(np.frombuffer(crop, np.uint8), 0)[100, 100]) for crop in crops]
    assert greys == pytest.approx([20 * n for n in (4, 5, 9, 10)], abs=3)


def test_no_output_is_written_if_one_would_replace_an_input(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_sequence("seq", frames=5)
    Path("report.html").symlink_to("seq/gt/gt.txt")
    assert "also an input" in refusal("eval seq --json out.json --report report.html", capsys)
    assert sorted(path.name for path in Path().iterdir()) == ["report.html", "seq"]
