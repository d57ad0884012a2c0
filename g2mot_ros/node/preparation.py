"""Loads a part of the pipeline before frames need it, and leaves any compiling to another process.

Compiling in the node's own would hold the GIL for tenths of a second at a time, and keep 200 MB for good.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias

from numba.core import event

from g2mot_ros.parameters import resolve_parameters
from g2mot_ros.pipeline import Pipeline
from g2mot_ros.sync.problems import explained

Kernels: TypeAlias = Literal["tracker", "live", "space", "world"]


class Described(Protocol):
    def flat(self) -> dict[str, Any]: ...


class Preparation:
    """`load` must be safe to break off and call again. It compiles for itself whatever the other process could not."""

    def __init__(self, load: Callable[[], None], kernels: Kernels, config: Described) -> None:
        self.begun = self.done = False
        self.fault = ""  # why an attempt failed
        self._load = load
        self._command = [sys.executable, "-m", __name__, kernels, json.dumps(config.flat())]
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self.attempt, name="preparation")

    def run(self) -> None:
        """Prepare now, and raise what `load` raises."""
        self.begun = True
        try:
            with event.install_listener("numba:compile", _RefuseToCompile()):
                self._load()
        except _NotCachedError:
            self._fill_cache()
            if self._cancelled.is_set():
                return
            self._load()
        self.done = True

    def attempt(self) -> None:
        """Prepare now, for an input that frames can do without."""
        try:
            self.run()
        except Exception as error:  # a plugin may raise anything
            self.fault = explained(error)

    def start(self) -> None:
        """Attempt it while frames go on, unless it has begun."""
        if not self.begun:
            self.begun = True
            self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()
        if self._thread.is_alive():
            self._thread.join()

    def _fill_cache(self) -> None:
        """Its own session keeps Ctrl-C from ending the process, after which `load` would compile here."""
        with subprocess.Popen(self._command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                while process.poll() is None and not self._cancelled.wait(0.05):
                    pass
            finally:
                process.kill()


class _NotCachedError(Exception):
    pass


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    """For this thread, and only until it meets a kernel that has no cache to be filled."""

    def __init__(self) -> None:
        self._thread: int | None = threading.get_ident()

    def on_start(self, event: Any) -> None:
        if self._thread == threading.get_ident():
            self._thread = None
            if event.data["dispatcher"].stats.cache_path:
                raise _NotCachedError

    def on_end(self, event: Any) -> None:
        pass


def _compile(kernels: str, settings: str) -> None:
    if kernels == "world":
        from g2mot_ros.fusion.parameters import resolve_world_parameters
        from g2mot_ros.fusion.pipeline import WorldPipeline

        world = WorldPipeline(resolve_world_parameters(json.loads(settings)))
        world.warm_up(images=world.uses_images)
        return
    pipeline = Pipeline(resolve_parameters(json.loads(settings)))
    if kernels == "space":
        pipeline.prepare_space()
    elif kernels == "live":
        pipeline.prepare_live()
    else:
        pipeline.warm_up()


if __name__ == "__main__":
    _compile(*sys.argv[1:])
