import pytest

from g2mot_ros.recordings.seqinfo import SequenceInfo

CLEAN = "[Sequence]\nname=50% done\nimDir=img1\nframeRate=12.5\nseqLength=40\nimWidth=640\nimHeight=480\n"


def read(tmp_path, text):
    (tmp_path / "seqinfo.ini").write_bytes(text.encode())
    return SequenceInfo.read(tmp_path / "seqinfo.ini")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.upper().replace("\n", "\r\n\r\n"),
        CLEAN.replace("[Sequence]", "My sequence"),
        CLEAN.replace("=", " : ").replace("\n", "\n   "),
        CLEAN.replace("12.5", '"12,5" ; measured').replace("=40", "=40.0"),
        CLEAN.replace("frameRate=12.5", "frame_rate = 25/2 fps"),
        CLEAN + "; frameRate=30\n# seqLength=1\nframeRate=12.50\n",
    ],
)
def test_every_way_of_typing_gives_the_same_info(tmp_path, text):
    info = read(tmp_path, text)
    assert (info.rate_hz, info.length, info.size) == (12.5, 40, (640, 480))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        *[("12.5", bad, "line 4: frameRate is") for bad in ("0", "-5", "nan", "fast", "1/0")],
        ("=12.5", " 12.5", "line 4: expected key=value"),
        ("=40", "=1.050", "line 5: .* decimals or thousands"),
        ("=40", "=40.5", "line 5: .* whole number"),
        ("=40", "=999999999", "line 5: .* to 1,000,000"),
        ("=640", "=100000", "line 6: .* to 8,192"),
        ("imHeight=480", "framerate=30", "line 7: frameRate is 30 here, but 12.5 above"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, CLEAN.replace(old, new))
