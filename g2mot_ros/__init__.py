"""Multi-object tracking for any kind of object, at any frame rate."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from g2mot_ros.core.tracker import Tracker, Tracks

__all__ = ["Tracker", "Tracks"]


def __getattr__(name: str) -> Any:
    """Import the tracker on first use, so that `g2mot --help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from g2mot_ros.core import tracker

    return getattr(tracker, name)
