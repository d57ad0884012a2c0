"""Local processes, and a real Dask cluster on loopback."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from recorded import evaluated, g2mot, refusal, write_sequence

from g2mot_ros.evaluation.workers import Failure, Workers


@pytest.fixture(autouse=True)
def _set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(6):
        write_sequence(f"set/{seed}", seed=seed, frames=60)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, **options) as local:
        yield local


def texts(folder):
    return {path.name: path.read_text() for path in Path(folder).glob("*.txt")}


def test_local_processes_give_the_same_files():
    assert g2mot("track set -o here") == g2mot("track set -o pool --jobs 2") == 0
    assert len(texts("here")) == 6
    assert texts("pool") == texts("here")


def test_a_job_that_kills_its_process_fails_alone():
    with Workers(jobs=2) as workers:
        outcomes = list(workers.map(signal.raise_signal, [(signal.SIGCHLD,), (signal.SIGKILL,), (signal.SIGCHLD,)]))
    assert [isinstance(outcome, Failure) for outcome in outcomes] == [False, True, False]


def test_a_cluster_gives_the_local_results_also_when_a_worker_is_killed(cluster):
    pytest.importorskip("trackeval")
    pytest.importorskip("optuna")
    remote, killed = f"--scheduler {cluster.scheduler_address}", []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            for nanny in cluster.workers.values():
                if not killed and cluster.scheduler.workers[nanny.worker_address].processing:
                    os.kill(nanny.pid, signal.SIGKILL)
                    killed.append(nanny.pid)
            time.sleep(0.005)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    found = evaluated(f"set {remote}")
    killer.join()
    assert killed
    local = evaluated("set")
    assert len(local["recordings"]) == 6
    assert (found["recordings"], found["overall"]) == (local["recordings"], local["overall"])

    assert g2mot("track set -o here") == g2mot(f"track set -o there {remote}") == 0
    assert texts("there") == texts("here")
    assert g2mot("tune set -o here.yaml --trials 4") == g2mot(f"tune set -o there.yaml --trials 4 {remote}") == 0
    assert Path("there.yaml").read_text() == Path("here.yaml").read_text()


def test_an_address_that_is_none_is_refused(capsys):
    pytest.importorskip("distributed")
    assert "cannot reach a Dask scheduler" in refusal("track set -o out --scheduler tcp://127.0.0.1:port", capsys)
