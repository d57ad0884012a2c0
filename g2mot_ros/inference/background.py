"""Loading a model while frames go on."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Model = TypeVar("Model")


def in_background(load: Callable[[], Model]) -> "Future[Model]":
    """An executor's thread would hold up the program's exit for as long as a download lasts."""
    future: Future[Model] = Future()

    def run() -> None:
        try:
            future.set_result(load())
        except Exception as error:  # or whoever waits would wait for ever
            future.set_exception(error)

    threading.Thread(target=run, name="loading", daemon=True).start()
    return future
