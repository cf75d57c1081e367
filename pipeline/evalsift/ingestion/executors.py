"""Where batches run: in this process, in local worker processes, or on a Dask cluster."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from evalsift.errors import EvalsiftError, UsageError
from evalsift.ingestion.batch import Batch, read_batch, without_trajectories
from evalsift.store.manifest import Part

Runner = Callable[[Batch], list[Part]]


class WorkerDiedError(Exception):
    """The process that was reading a batch is gone."""


def run_batches(batches: Iterator[Batch], run: Runner, n_at_once: int) -> Iterator[tuple[Batch, list[Part]]]:
    """Each batch with its parts, as they finish. Only a few batches are held at a time."""
    threads = ThreadPoolExecutor(n_at_once)
    batches = _with_last_split(batches, n_at_once)
    running: dict[Future[list[Part]], Batch] = {}
    try:
        while True:
            while len(running) < 2 * n_at_once and (batch := next(batches, None)):
                running[threads.submit(_run_surviving, batch, run)] = batch
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _with_last_split(batches: Iterator[Batch], n_pieces: int) -> Iterator[Batch]:
    """The last batch comes in pieces, so that no worker stands idle while another finishes."""
    last = None
    for batch in batches:
        if last:
            yield last
        last = batch
    if last:
        yield from (replace(last, units=units) for start in range(n_pieces) if (units := last.units[start::n_pieces]))


def _run_surviving(batch: Batch, run: Runner) -> list[Part]:
    """Run a batch again if its worker dies, and then by halves, so that only the unit at fault is lost."""
    for _ in range(2):
        with suppress(WorkerDiedError):
            return run(batch)
    if len(batch.units) == 1:
        if lighter := without_trajectories(batch):
            with suppress(WorkerDiedError):
                return run(lighter)
        return read_batch(replace(batch, failure="reading it killed a worker twice, most likely for lack of memory"))
    middle = len(batch.units) // 2
    halves = (replace(batch, units=batch.units[:middle]), replace(batch, units=batch.units[middle:]))
    return [part for half in halves for part in _run_surviving(half, run)]


@contextmanager
def local_pool() -> Iterator[Runner]:
    """A runner that gives each calling thread a worker process of its own."""
    workers: dict[int, subprocess.Popen[bytes]] = {}
    lock = threading.Lock()
    is_closed = False
    environment = os.environ | {
        "POLARS_MAX_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000",  # polars keeps a batch's memory for the next one
    }

    def run(batch: Batch) -> list[Part]:
        thread = threading.get_ident()
        with lock:
            if is_closed:
                raise EvalsiftError("The ingest was stopped.")
            if thread not in workers:
                command = [sys.executable, "-P", "-m", "evalsift.ingestion.worker"]
                workers[thread] = subprocess.Popen(command, stdin=-1, stdout=-1, env=environment)
            worker = workers[thread]
        assert worker.stdin is not None and worker.stdout is not None
        try:
            pickle.dump(batch, worker.stdin)
            worker.stdin.flush()
            reply: list[Part] | EvalsiftError = pickle.load(worker.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            with lock:
                _stop(workers.pop(thread))
            raise WorkerDiedError from None
        if isinstance(reply, EvalsiftError):
            raise reply
        return reply

    try:
        yield run
    finally:
        with lock:
            is_closed = True
            for worker in workers.values():
                worker.kill()
            for worker in workers.values():
                _stop(worker)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with suppress(OSError), worker:  # leaving the block closes its pipes and waits for it
        pass


@contextmanager
def cluster(address: str) -> Iterator[tuple[Runner, int]]:
    """A runner that sends batches to the Dask scheduler at `address`, and the number of threads there."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--scheduler needs Dask. Install the extra: pip install ".[cluster]"') from None
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvalsiftError(f"Cannot reach the Dask scheduler at {address}: {error}") from error

    def run(batch: Batch) -> list[Part]:
        try:
            parts: list[Part] = client.submit(_read_on_shared_disk, batch, pure=False).result()
        except KilledWorker:
            raise WorkerDiedError from None
        return parts

    with client:
        yield run, max(2, sum(client.nthreads().values()))


def _read_on_shared_disk(batch: Batch) -> list[Part]:
    for path in (str(batch.store), *{found.root for found in batch.units}):
        if not os.path.exists(path):
            raise EvalsiftError(f"A Dask worker cannot see {path}. The logs and the store must be on a shared disk.")
    return read_batch(batch)
