"""Time evalsift, a parse-only baseline and its peers side by side, and print the ratios as Markdown.

Usage: python tests/benchmarks/speed.py --harbor RUNS [--inspect LOGS] [--peers VENV] [--work DIR] [CASE ...]

The peers need an environment of their own, with Python 3.12 or later:
    python3.12 -m venv VENV && VENV/bin/pip install harbor inspect-ai inspect-scout pandas pyarrow
Every figure is a whole process, start-up included, with the files already cached: the median of `--repeats` rounds,
in each of which the contestants take turns.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
import psutil

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "data" / "examples" / "harbor"
EVALSIFT = [sys.executable, "-m", "evalsift"]
BASELINE = [sys.executable, HERE / "parse_only.py"]


def seconds(command, clear=()):
    for path in (found for each in clear for found in each.parent.glob(each.name)):
        shutil.rmtree(path, ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - start


def race(title, repeats, contestants):
    """`contestants` maps a name to its command and the folders to delete first. Ratios are to the first."""
    rounds = [{name: seconds(*each) for name, each in contestants.items()} for _ in range(repeats)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in contestants}
    reference = next(iter(medians.values()))
    print(f"\n| {title} | Seconds | Ratio |\n|---|---:|---:|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} | {median / reference:.2f} |", flush=True)


def built(path, build):
    if not path.exists():
        build(path)
    return path


def scaled(options, n_copies):
    return built(options.work / f"harbor-{n_copies}", lambda out: inputs.repeat_harbor(options.harbor, out, n_copies))


def peer(options, name, program, *arguments, clear=()):
    return {name: ([options.peers / "bin" / program, *arguments], clear)} if options.peers else {}


def small(options):
    imports = {"`import polars, duckdb`": ([sys.executable, "-c", "import polars, duckdb"],)}

    def leaderboards(store):
        command = [*EVALSIFT, "report", "leaderboard", "--store", store]
        seconds(command)
        return {
            "`report leaderboard`, the first time": (command, [store / "derived" / "report_*"]),
            "`report leaderboard` again": (command,),
        }

    store, crowd = options.work / "small", options.work / "crowd"
    run = [*EVALSIFT, "run", EXAMPLES, "--store", store, "--out", options.work / "page"]
    seconds(run, [store])
    lone = options.work / "lone"
    contestants = {
        "`ingest` of one trial": ([*EVALSIFT, "ingest", min(EXAMPLES.glob("*/*__*")), "--store", lone], [lone]),
        "`run`, into a new store": (run, [store]),
    }
    race("180 trials", options.repeats, {**imports, **contestants, **leaderboards(store)})
    seconds([*EVALSIFT, "ingest", built(options.work / "crowd.parquet", inputs.write_crowd), "--store", crowd])
    race("30,000 trials of 75 systems", options.repeats, {**imports, **leaderboards(crowd)})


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


def tag(options):
    runs, store = scaled(options, 10), options.work / "tagged"
    ingest = [*EVALSIFT, "ingest", runs, "--store"]
    seconds([*ingest, store], [store])
    tagging = [*EVALSIFT, "tag", "installs", "pip install", "--store", store]
    seconds([*EVALSIFT, "report", "leaderboard", "--store", store])

    def anew(*arguments):
        """Deleting the tag's table and the join that holds it makes every round do all the work of a new tag."""
        return [*tagging, *arguments], [store / "derived" / "tag_*", store / "derived" / "all_trials-*"]

    contestants = {
        "`ingest`": ([*ingest, options.work / "store"], [options.work / "store"]),
        "`tag`, on tool input": anew("--channel", "tool_input"),
        "`tag`, on the whole transcript": anew(),
    }
    race("A new tag on the same trials", options.repeats, contestants)


def inspect(options):
    if not options.inspect:
        return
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
    seconds([*EVALSIFT, "report", "cost", *on_store])
    verdicts = list(store.glob("derived/verdicts-*"))
    contestants = {
        "DuckDB's mean reward by model and task": ([sys.executable, HERE / "peers.py", "duckdb", store],),
        "`classify`": ([*EVALSIFT, "classify", *on_store], verdicts),
        **{
            f"`report {name}`": ([*EVALSIFT, "report", name, *on_store], [store / "derived" / "report_*"])
            for name in ("leaderboard", "failures", "cost")
        },
    }
    race("A million trials", options.repeats, contestants)


def memory(options):
    print("\n| Copies of the runs | Ingest, s | Peak MB, all processes | Later stages, s |\n|---:|---:|---:|---:|")
    for n_copies in (10, 100):
        runs, store = scaled(options, n_copies), options.work / "store"
        seconds([*BASELINE, runs], [store])  # caches the files
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*EVALSIFT, "ingest", str(runs), "--store", str(store)], stderr=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        ingest_s = time.perf_counter() - start
        stages_s = seconds([*EVALSIFT, "sql", "select count(*) from trials", "--store", store])
        print(f"| {n_copies} | {ingest_s:.1f} | {peak / 1e6:.0f} | {stages_s:.1f} |", flush=True)


CASES = {case.__name__: case for case in (small, harbor, tag, inspect, atif, million, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--harbor", type=Path, required=True, help="a folder of Harbor jobs")
    parser.add_argument("--inspect", type=Path, help="a folder of Inspect logs")
    parser.add_argument("--peers", type=Path, help="the peers' virtual environment")
    parser.add_argument("--work", type=Path, help="where to keep the built inputs, to use them again")
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        chosen.work = (chosen.work or Path(temporary)).resolve()
        for name in chosen.cases or CASES:
            CASES[name](chosen)
