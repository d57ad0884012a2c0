import subprocess
import sys
from pathlib import Path

import av

from g2mot_ros.demo import scene

PROFILE = Path(__file__).parents[2] / "scripts" / "loopback.xml"


def test_the_demo_films_the_whole_scene_as_the_node_tracks_it(ros, tmp_path):
    command = [sys.executable, "-m", "g2mot_ros.node.demo", "--dds-profile", PROFILE, "-o", tmp_path / "tracks.mp4"]
    summary = subprocess.check_output(command, text=True, timeout=300)
    assert int(summary.partition("% of true boxes")[0].split()[-1]) >= 85
    with av.open(tmp_path / "tracks.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == scene.LENGTH
