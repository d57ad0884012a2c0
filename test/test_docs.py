"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from recorded import g2mot, write_sequence

from g2mot_ros import Tracker
from g2mot_ros.cli.main import app, run

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
# Commands that download, train, film or search for long are only parsed. Their own tests run them on less.
ONLY_PARSED = re.compile(r"--detector|--query|embedder|g2mot\.json|tune|demo|fixed_frame|--images")


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


COMMANDS = sorted(
    {
        line
        for page in PAGES
        for block in blocks(page, "sh|bash")
        for line in block.replace("\\\n", "").splitlines()
        if line.startswith("g2mot ")
    }
)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    write_sequence(folder / "MOT17/train/first", frames=10)
    shutil.copy(folder / "MOT17/train/first/det/det.txt", folder / "detections.csv")
    assert g2mot(f"convert {folder}/MOT17/train/first -o {folder}/my_bag/part.mcap") == 0
    for name in ("node.yaml", "tuned.yaml"):
        shutil.copy(ROOT / "config/tracker.yaml", folder / name)
    return folder


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_manual_works(line, inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    words = shlex.split(line, comments=True)[1:]
    if ONLY_PARSED.search(line) or "/tracks" in words:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("g2mot", words).params
    else:
        if words[0] == "eval":
            pytest.importorskip("trackeval")
        assert run(words) == 0


@pytest.mark.parametrize("name", ["README.md", "docs/library.md", "docs/live.md", "docs/following.md", "docs/world.md"])
def test_the_librarys_example_tracks(name):
    names = {}
    exec(blocks(ROOT / name, "python")[-("following" in name)], names)
    assert len(names["tracks"]) > 0


def test_the_manuals_associator_tracks():
    names = {}
    exec(next(each for each in blocks(ROOT / "docs/plugins.md", "python") if "class Nearest:" in each), names)
    tracker = Tracker.from_preset("bytetrack", associator=names["Nearest"](names["NearestSettings"]()))
    ids = [tracker.update([[30 * step, 0, 30 * step + 10, 10]], [0.9], stamp=step).ids.tolist() for step in range(2)]
    assert ids == [[1], [1]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target


def test_the_settings_page_is_current(capsys):
    assert g2mot("plugins --markdown") == 0
    assert capsys.readouterr().out == (ROOT / "docs/settings.md").read_text()
