"""The decorator for compiled code, and its cache."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from g2mot_ros.core.arrays import Single
from g2mot_ros.core.cache_folder import cache_folder
from g2mot_ros.core.kernel_cache import KernelCache
from g2mot_ros.core.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # 1 / 0 is inf
    "fastmath": {"arcp", "contract", "nsz"},  # these keep NaN and infinity
    "no_cfunc_wrapper": True,
    "forceinline": True,
}


def kernel(function: Function, options: Mapping[str, Any] = OPTIONS) -> Function:
    """Compile a function with Numba on first use, and keep the result on disk.

    Numba compiles callees in, so the cache folder is named after every source file that holds a kernel. Another
    package's kernels check their indices.
    """
    checks = {} if function.__module__.startswith("g2mot_ros.") else {"boundscheck": True}
    dispatcher = numba.njit(**options, **checks)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(OSError):  # one that was typed at a prompt has no file to tell its changes by
            dispatcher._cache = KernelCache(function, kernel_folder())
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """A kernel that is called and not inlined, and that counts no references, so it may allocate or return no array.

    For long functions with many arrays, this halves both the time to compile and the cost of a call.
    """
    return kernel(function, OPTIONS | {"forceinline": False, "_nrt": False})


def vectorised(function: Function) -> Function:
    """A kernel that may add in any order, so that a long sum can use vector instructions."""
    return kernel(function, OPTIONS | {"fastmath": OPTIONS["fastmath"] | {"reassoc"}})


def pinned(function: Function) -> Function:
    """A kernel that Python calls on every frame, compiled for the types of its first call and trusted to keep them.

    Numba's look-up of structured types costs more than a small frame's arithmetic, and this skips it. So pass only
    arrays whose type cannot vary, such as the table's and the frame's. Other kernels cannot call it.
    """
    dispatcher: Any = kernel(function)
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
            function.__globals__[function.__name__] = compiled  # its own module need not come through here again
        return compiled(*arguments)

    return function if numba.config.DISABLE_JIT else cast(Function, call)


def packed(settings: Settings, kind: type[Settings]) -> Single:
    """The numeric settings that `kind` declares, in the form that a kernel reads by name."""
    columns = _numeric_columns(kind)
    return single(columns, **{name: getattr(settings, name) for name in columns.names or ()})


def single(columns: np.dtype[Any], **values: Any) -> Single:
    """One record for kernels to update in place: zero, but for these values."""
    records = np.zeros(1, columns)
    for name, value in values.items():
        records[name] = value
    return records


@cache
def _numeric_columns(kind: type[Settings]) -> np.dtype[Any]:
    """Cached, because a call into Numba is several times slower with a dtype that is equal but not the same object."""
    types = {name: field.annotation for name, field in kind.model_fields.items()}
    return np.dtype([(name, number) for name, number in types.items() if number in (bool, int, float)], align=True)


@cache
def kernel_folder() -> Path:
    """Where this version's compiled kernels are kept."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if any(mark in source for mark in (b"@kernel", b"@pinned", b"@routine", b"@vectorised")):
            digest.update(source)
    return cache_folder(override="NUMBA_CACHE_DIR") / "kernels" / digest.hexdigest()[:16]
