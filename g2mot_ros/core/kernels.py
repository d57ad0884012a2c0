"""The decorator for compiled code, and its cache."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from g2mot_ros.core.arrays import Record
from g2mot_ros.core.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # 1 / 0 is inf, and nothing calls from C


def kernel(function: Function) -> Function:
    """Compile a function with Numba on first use, and keep the result on disk.

    Numba checks only the function's own file for changes, although it compiles callees in. So the cache folder is
    named after every source file that holds a kernel.
    """
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # Numba found no writable folder, as on a read-only root file system
        return cast(Function, numba.njit(**OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


def as_record(settings: Settings, kind: type[Settings]) -> Record:
    """The numeric settings that `kind` declares, in the form that a kernel reads by name."""
    values = {name: value for name, value in settings if name in kind.model_fields and not isinstance(value, str)}
    columns = np.dtype([(name, type(value)) for name, value in values.items()], align=True)
    return np.array([tuple(values.values())], columns)[0]


@cache
def _cache_folder() -> Path:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"@kernel" in source:
            digest.update(source)
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(home), "g2mot", "kernels", digest.hexdigest()[:16])  # noqa: PTH111
