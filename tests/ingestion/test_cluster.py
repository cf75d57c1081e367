"""Ingest on a real Dask cluster on loopback."""

import os
import signal

import pytest

import evalsift
from evalsift.ingestion import run
from support import EXAMPLES

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_a_cluster_gives_the_same_tables_though_a_worker_is_killed(tmp_path, monkeypatch):
    local = evalsift.ingest(EXAMPLES, tmp_path / "local")
    monkeypatch.setattr(run, "_BATCH_UNITS", 15)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]
        killed_at = []

        def kill_one(n_read, n_found):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)
                killed_at.append(n_read)

        store = evalsift.ingest(EXAMPLES, tmp_path / "dask", scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed_at[0] < store.last_ingest.n_read / 2
    for name in ("trials", "uncounted_trials", "runs", "messages", "tool_calls", "model_calls", "signals", "problems"):
        assert store.table(name).equals(local.table(name)), name
