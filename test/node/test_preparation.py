import numba

from g2mot_ros.core.config import resolve
from g2mot_ros.node.preparation import Preparation

CONFIG = resolve({"preset": "sort"})


def test_a_kernel_with_no_cache_is_compiled_here_at_the_first_try():
    kernel, calls = numba.njit(lambda: 7), []
    Preparation(lambda: calls.append(None) or calls.append(kernel()), "tracker", CONFIG).run()
    assert calls == [None, 7]


def test_cancelling_does_not_wait_for_the_compiler(tmp_path, monkeypatch):
    def seven():
        return 7

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "theirs"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "ours"))
    kernel = numba.njit(cache=True)(seven)
    preparation = Preparation(kernel, "tracker", CONFIG)
    preparation.start()
    preparation.cancel()
    assert (preparation.done, preparation.fault, kernel.signatures) == (False, "", [])
    assert not any(tmp_path.rglob("*.nbc"))
