"""Time evalsift, a parse-only baseline and its peers side by side, and print the ratios as Markdown.

Usage: python tests/benchmarks/speed.py [--harbor RUNS] [--inspect LOGS] [--peers VENV] [--work DIR] [CASE ...]

The peers need an environment of their own, with Python 3.12 or later:
    python3.12 -m venv VENV && VENV/bin/pip install harbor inspect-ai inspect-scout pandas pyarrow
Every figure is a whole process, start-up included, with the files already cached: the median of `--repeats` rounds,
in each of which the contestants take turns. CPU seconds include the worker processes. A case whose input was not given
is passed over.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
import psutil
import records

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "data" / "examples" / "harbor"
NFTBENCH = HERE.parents[1] / "data" / "generate_nftbench.py"
EVALSIFT = [sys.executable, "-m", "evalsift"]
BASELINE = [sys.executable, HERE / "parse_only.py"]
IMPORTS = {"`import polars, duckdb`": ([sys.executable, "-c", "import polars, duckdb"],)}


def measured(command, clear=(), prepare=None):
    """Seconds, CPU seconds and the largest process's peak MB, after deleting `clear` and calling `prepare`."""
    for path in (found for each in clear for found in each.parent.glob(each.name)):
        shutil.rmtree(path, ignore_errors=True)
    if prepare:
        prepare()
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read()}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def race(title, repeats, contestants):
    """`contestants` maps a name to the arguments of `measured`. Ratios are to the first."""
    rounds = [{name: measured(*each) for name, each in contestants.items()} for _ in range(repeats)]
    medians = {name: [*map(statistics.median, zip(*(r[name] for r in rounds), strict=True))] for name in contestants}
    first_s, first_cpu_s, _ = next(iter(medians.values()))
    print(f"\n| {title} | Seconds | Ratio | CPU seconds | Ratio | Peak MB |\n|---|---:|---:|---:|---:|---:|")
    for name, (s, cpu_s, mb) in medians.items():
        print(
            f"| {name} | {s:.2f} | {s / first_s:.1f} | {cpu_s:.2f} | {cpu_s / first_cpu_s:.1f} | {mb:.0f} |", flush=True
        )


def built(path, build, *sizes):
    if not path.exists():
        build(path, *sizes)
    return path


def scaled(options, n_copies):
    return built(options.work / f"harbor-{n_copies}", lambda out: inputs.repeat_harbor(options.harbor, out, n_copies))


def peer(options, name, program, *arguments, clear=()):
    return {name: ([options.peers / "bin" / program, *arguments], clear)} if options.peers else {}


def ingesting(path, options):
    return [*EVALSIFT, "ingest", path, "--store", options.work / "store"], [options.work / "store"]


def small(options):
    store = options.work / "small"
    contestants = {
        "`ingest` of one trial": ingesting(min(EXAMPLES.glob("*/*__*")), options),
        "`run`, into a new store": ([*EVALSIFT, "run", EXAMPLES, "--store", store, "--out", options.work], [store]),
        "`report leaderboard`": ([*EVALSIFT, "report", "leaderboard", "--store", store],),
    }
    race("180 synthetic trials", options.repeats, {**IMPORTS, **contestants})


def small_runs(options):
    one = built(options.work / "one-file", records.write_runs, 1, 60_000)
    many = built(options.work / "many-files", records.write_runs, 3_000, 20)
    contestants = {"`ingest` of one file": ingesting(one, options), "Of 3,000 files": ingesting(many, options)}
    race("60,000 synthetic records", options.repeats, contestants)
    runs = built(options.work / "lm-eval", records.write_lm_eval, 200, 100)
    contestants = {"Parse only": ([*BASELINE, runs],), "`ingest`": ingesting(runs, options)}
    race("200 synthetic lm-eval runs of 100 documents", options.repeats, contestants)


def growth(options):
    for title, write, n, n_each in (
        ("Files of ten synthetic records, in one folder", records.write_runs, 1_000, 10),
        ("Synthetic SWE-bench runs of 50 instances", records.write_swe_bench, 50, 50),
        ("Synthetic benchmarks of 200 tasks", records.write_benchmarks, 60, 200),
    ):
        ingests, reports = {}, {}
        for size in (n, 10 * n):
            runs = built(options.work / f"{write.__name__}-{size}", write, size, n_each)
            store = options.work / f"store-{size}"
            ingests[f"`ingest` of {size:,}"] = [*EVALSIFT, "ingest", runs, "--store", store], [store]
            reports[f"`report leaderboard` of {size:,}"] = ([*EVALSIFT, "report", "leaderboard", "--store", store],)
        race(title, options.repeats, ingests)
        race("Their stores", options.repeats, reports)


def many_records(options):
    runs = built(options.work / "records", records.write_runs, 1, 200_000)
    contestants = {"Parse only": ([*BASELINE, runs],), "`ingest`": ingesting(runs, options)}
    race("200,000 synthetic records", options.repeats, contestants)
    store, labels = options.work / "store", options.work / "labels.csv"
    on_store = ["--store", store]
    query = f"copy (select trial_id, 1 as seen from trials limit 100) to '{labels}'"
    measured([*EVALSIFT, "sql", query, *on_store])
    own = [store / "derived" / "tag_*", store / "derived" / "own_columns-*"]
    contestants = {
        "`export tables`": ([*EVALSIFT, "export", "tables", "--out", options.work / "tables", *on_store],),
        "`export html`": ([*EVALSIFT, "export", "html", "--out", options.work, *on_store],),
        "`annotate` 100 trials": ([*EVALSIFT, "annotate", labels, *on_store], own),
        "`tag`": ([*EVALSIFT, "tag", "orbits", "orbit", *on_store], own),
    }
    race("Their store", options.repeats, contestants)


def nftbench(options):
    tree = built(options.work / "nftbench", lambda out: measured([sys.executable, NFTBENCH, out, "--episodes", 5000]))
    export = [*EVALSIFT, "export", "nftbench", "--out", options.work / "metrics", "--store", options.work / "store"]
    contestants = {
        "Parse only": ([*BASELINE, tree],),
        "`ingest`": ingesting(tree, options),
        "`export nftbench`": (export,),
    }
    race("5,000 synthetic NFTBench episodes", options.repeats, contestants)


def harbor(options):
    runs, store = scaled(options, 10), options.work / "store"
    ingest = [*EVALSIFT, "ingest", runs, "--store", store]
    contestants = {
        "Parse only": ([*BASELINE, runs],),
        **peer(options, "Harbor's models, loading only", "python", HERE / "peers.py", "harbor", runs),
        "`ingest`": (ingest, [store]),
        "`ingest` again, nothing changed": (ingest,),
        "`run`": ([*EVALSIFT, "run", runs, "--store", store, "--out", options.work / "page"], [store]),
    }
    watching = options.work / "watching.toml"
    watching.write_text('[watch]\nroots = ["/tests"]\n')
    contestants["`run`, with file activity"] = ([*contestants["`run`"][0], "--config", watching], [store])
    race("Harbor runs, ten times over", options.repeats, contestants)


def update(options):
    """Each round first ingests five more trials, which is not timed."""
    store, nights = options.work / "nightly", itertools.count()
    on_store = ["--store", store]
    measured([*EVALSIFT, "ingest", scaled(options, 10), *on_store], [store, options.work / "night-*"])
    leaderboard = [*EVALSIFT, "report", "leaderboard", *on_store]
    measured(leaderboard)

    def five_more():
        night = options.work / f"night-{next(nights)}"
        inputs.copy_trials(sorted(EXAMPLES.glob("*/*__*"))[:5], night)
        measured([*EVALSIFT, "ingest", night, *on_store])

    explain = [*EVALSIFT, "explain", min(scaled(options, 10).rglob("agent")).parent, *on_store]
    contestants = {
        "`report leaderboard`, repeated": (leaderboard,),
        "After five more trials": (leaderboard, (), five_more),
    }
    race("Harbor runs, ten times over", options.repeats, contestants)
    contestants = {"`explain`, the first time": (explain, [store / "derived" / "file_actions-*"]), "Again": (explain,)}
    race("Their store", options.repeats, contestants)


def inspect(options):
    logs = built(options.work / "inspect", lambda out: inputs.gather_inspect(options.inspect, out))
    store = options.work / "store"
    contestants = {
        "`ingest`": ([*EVALSIFT, "ingest", logs, "--store", store], [store]),
        "Parse only": ([*BASELINE, logs],),
        **peer(options, "`samples_df`, `messages_df` and `events_df`", "python", HERE / "peers.py", "inspect", logs),
    }
    race("Inspect logs, 114 MB unpacked", options.repeats, contestants)


def atif(options):
    files = built(options.work / "atif", lambda out: inputs.gather_trajectories(options.harbor, out))
    store, database = options.work / "store", options.work / "scout"
    scout = ("import", "atif", "-P", f"path={files}", "-T", database, "--display", "none")
    contestants = {
        "`ingest`": ([*EVALSIFT, "ingest", files, "--store", store], [store]),
        "Parse only": ([*BASELINE, files],),
        **peer(options, "Inspect Scout's import", "scout", *scout, clear=[database]),
    }
    race("ATIF trajectories", options.repeats, contestants)


def million(options):
    store = built(options.work / "million", lambda out: inputs.repeat_results(options.harbor, out, 1_000_000))
    on_store = ["--store", store]
    measured([*EVALSIFT, "report", "cost", *on_store])
    verdicts = [store / "derived" / "verdicts*"]
    contestants = {
        "DuckDB's mean reward by model and task": ([sys.executable, HERE / "peers.py", "duckdb", store],),
        "`classify`": ([*EVALSIFT, "classify", *on_store], verdicts),
        **{
            f"`report {name}`": ([*EVALSIFT, "report", name, *on_store],)
            for name in ("leaderboard", "failures", "cost")
        },
    }
    race("A million trials", options.repeats, contestants)


def memory(options):
    print("\n| Copies of the runs | Ingest, s | Peak MB, all processes | Later stages, s |\n|---:|---:|---:|---:|")
    for n_copies in (10, 100):
        runs, store = scaled(options, n_copies), options.work / "store"
        measured([*BASELINE, runs], [store])  # caches the files
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*EVALSIFT, "ingest", str(runs), "--store", str(store)], stderr=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        ingest_s = time.perf_counter() - start
        stages_s = measured([*EVALSIFT, "sql", "select count(*) from trials", "--store", store])[0]
        print(f"| {n_copies} | {ingest_s:.1f} | {peak / 1e6:.0f} | {stages_s:.1f} |", flush=True)


CASES = {
    None: (small, small_runs, growth, many_records, nftbench),
    "harbor": (harbor, update, atif, million, memory),
    "inspect": (inspect,),
}
"""By the input that they need."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=", ".join(c.__name__ for each in CASES.values() for c in each)
    )
    parser.add_argument("--harbor", type=Path, help="a folder of Harbor jobs")
    parser.add_argument("--inspect", type=Path, help="a folder of Inspect logs")
    parser.add_argument("--peers", type=Path, help="the peers' virtual environment")
    parser.add_argument("--work", type=Path, help="where to keep the built inputs, to use them again")
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        chosen.work = (chosen.work or Path(temporary)).resolve()
        for needed, cases in CASES.items():
            for case in cases if needed is None or getattr(chosen, needed) else ():
                if not chosen.cases or case.__name__ in chosen.cases:
                    case(chosen)
