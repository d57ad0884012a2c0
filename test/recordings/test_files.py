import pytest

from g2mot_ros.recordings.files import written_atomically


def test_an_output_appears_only_when_it_is_complete(tmp_path):
    path = tmp_path / "new" / "out.txt"
    with written_atomically(path) as scratch:
        scratch.write_text("whole")
        assert not path.exists()
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "whole"


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written_atomically(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, link):
    source, alias = tmp_path / "det.txt", tmp_path / "alias.txt"
    source.write_text("precious")
    getattr(alias, link)(source)
    with pytest.raises(ValueError, match="also an input"), written_atomically(alias, [source]):
        pass
    assert source.read_text() == "precious"
