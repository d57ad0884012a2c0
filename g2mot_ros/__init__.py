"""Multi-object tracking for any kind of object, at any frame rate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from g2mot_ros.core.tracker import Tracker, Tracks
    from g2mot_ros.world.tracker import Camera, WorldTracker, WorldTracks

__all__ = ["Camera", "Tracker", "Tracks", "WorldTracker", "WorldTracks"]


def __getattr__(name: str) -> Any:
    """Import a tracker on first use, so that `g2mot --help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"g2mot_ros.{'core' if name in ('Tracker', 'Tracks') else 'world'}.tracker"), name)
