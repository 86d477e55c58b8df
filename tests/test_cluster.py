"""A real Dask scheduler and two worker processes on loopback, none of which can see the study's folder."""

import json
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client
from helpers import quick_study, written

import psn
from psn.cli import main
from psn.engine import cluster


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.fixture
def dask(tmp_path_factory, monkeypatch):
    # Every 2 s by default, which only now and then catches a table that a worker needs again.
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__INTERVAL", "10ms")
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        wait_for(lambda: (file := folder / "scheduler.json").exists() and file.read_text().endswith("}"))
        with Client(json.loads((folder / "scheduler.json").read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed(dask, fitted, tmp_path):
    (client, workers), (local, config) = dask, fitted
    at_kill = []

    def kill_midway():
        wait_for(lambda: min(executed(client).values()) > 30)
        workers[0].kill()
        at_kill.append(len(list((tmp_path / "steps").iterdir())))

    killer = threading.Thread(target=kill_midway)
    killer.start()
    remote = psn.run(config, tmp_path, scheduler=client.scheduler.address, progress=False)
    killer.join()
    assert at_kill[0] < len(list((tmp_path / "steps").iterdir())) - 10
    assert len(client.nthreads()) == 1
    for name, table in local.results.items():
        pd.testing.assert_frame_equal(remote.results[name], table, check_exact=True)


def test_a_grid_runs_on_workers_that_get_each_table_once_and_no_file(dask, tmp_path, monkeypatch):
    client, _ = dask
    reductions = ["none", {"name": "wilcoxon", "p": 1e-300}, {"name": "variance", "top": 0.5}]
    config = quick_study(compare={"models": "lda", "features": ["classical", "diffusion"], "reduction": reductions})
    written(config, tmp_path)
    monkeypatch.chdir(tmp_path)  # the paths are relative to a folder that is not the workers'
    options = ["study.yaml", "--task", "subtype", "--store"]
    assert main(["compare", *options, "local"]) == 0
    assert main(["compare", *options, "remote", "--scheduler", client.scheduler.address]) == 0
    assert (tmp_path / "remote/results/grid.csv").read_text() == (tmp_path / "local/results/grid.csv").read_text()
    assert psn.open("remote").result("grid")["error"].str.contains("keeps none").any()
    assert min(executed(client).values()) > 0
    logs = client.run(lambda dask_worker: [key for sent in dask_worker.transfer_incoming_log for key in sent["keys"]])
    sources = [layer.step for layer in psn.open("remote").manifest.layers.values()]
    assert any(step in key for step in sources for received in logs.values() for key in received)
    for received in logs.values():
        tables = [key for key in received if key.startswith(tuple(f"unchanged-{step}" for step in sources))]
        assert len(tables) == len(set(tables))


def test_a_shared_cluster_is_left_as_it_was_found(dask):
    client, _ = dask

    def blas_threads(limit=None):
        import scipy.linalg  # noqa: F401
        from threadpoolctl import threadpool_info, threadpool_limits

        threadpool_limits(limit, "blas")
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    before, manager_ran, done = client.run(blas_threads, 2), [], threading.Event()

    def watch():
        while not done.wait(0.02):
            manager_ran.append(client.amm.running())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        psn.build(quick_study(), scheduler=client.scheduler.address, progress=False)
    finally:
        done.set()
        watcher.join()
    assert set(manager_ran) == {True}
    assert client.run(blas_threads) == before == dict.fromkeys(before, frozenset({2}))
    wait_for(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


def test_a_worker_with_other_code_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "code_hash", lambda: "other")
    with pytest.raises(psn.InputError, match="A worker has other code"):
        psn.build(quick_study(), scheduler=dask[0].scheduler.address, progress=False)


@pytest.mark.parametrize("address", ["nonsense://", "tcp://127.0.0.1:x"])
def test_a_bad_address_is_a_clear_error(address):
    with pytest.raises(psn.InputError, match="No Dask scheduler answers"):
        psn.build(quick_study(), scheduler=address, progress=False)
