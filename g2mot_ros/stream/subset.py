"""Every track is placed in 3D, so that one that comes to answer a query has its velocity at once."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from g2mot_ros.core.tracks import Tracks

Columns = TypeVar("Columns", bound=Any)


def places_of(chosen: Tracks, superset: Tracks, places: Columns) -> Columns:
    """The rows of the superset's places that belong to the chosen tracks."""
    if len(chosen) == len(superset):
        return places
    kept = np.isin(superset.ids, chosen.ids)
    return replace(places, **{name: rows[kept] for name, rows in vars(places).items() if isinstance(rows, np.ndarray)})
