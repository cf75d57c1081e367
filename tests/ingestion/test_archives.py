"""Archives and compressed files read as their unpacked form would, within limits, and leave nothing behind."""

import bz2
import gzip
import io
import lzma
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

import evalsift
from evalsift.formats import limits, packed
from support import CORPUS, EXAMPLES, cli, every_copy, needs_corpus, write_json, write_trial

pytestmark = pytest.mark.usefixtures("leaves_nothing_unpacked")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """A little of every format, and its store."""
    folder = tmp_path_factory.mktemp("plain") / "runs"
    shutil.copytree(EXAMPLES, folder, ignore=shutil.ignore_patterns("pilot-*", "tinker-cirrus-1"))
    return folder, evalsift.ingest(folder, tmp_path_factory.mktemp("store"))


def pack(folder, archive, name=None):
    """`name` is what the folder is called inside; "." leaves it out."""
    name = name or folder.name
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
            for path in sorted(folder.rglob("*")):
                opened.write(path, f"{name}/{path.relative_to(folder)}")
    else:
        mode = {".tar": "", ".tgz": "gz"}.get(archive.suffix, archive.suffix[1:])
        with packed._modules()[2].open(archive, f"w:{mode}") as opened:
            opened.add(folder, name)
    return archive


def assert_same(store, plain):
    assert every_copy(store) == every_copy(plain)
    assert store.table("problems").height == plain.table("problems").height


def test_every_format_reads_from_an_archive_which_is_not_opened_again(tmp_path, ingest, examples, monkeypatch):
    folder, plain = examples
    archive = pack(folder, tmp_path / "runs.tar.gz")
    store = ingest(archive, workers=2)
    assert_same(store, plain)
    with tarfile.open(archive) as opened:
        members = {f"{archive}/{name}" for name in opened.getnames()}
    assert set(store.table("trials")["path"]) <= members
    monkeypatch.setattr(packed, "unpack", None)
    again = ingest(archive).last_ingest
    assert (again.n_read, again.found) == (0, store.last_ingest.found)


def test_every_format_reads_with_each_file_compressed(tmp_path, ingest, examples):
    folder, plain = examples
    copy = shutil.copytree(folder, tmp_path / "runs")
    codecs = {".gz": gzip, ".zst": packed._modules()[0], ".bz2": bz2, ".xz": lzma}
    for index, path in enumerate(sorted(path for path in copy.rglob("*") if path.is_file())):
        suffix = [*codecs][index % 4] if index % 5 == 0 else ".gz"
        path.with_name(path.name + suffix).write_bytes(codecs[suffix].compress(path.read_bytes()))
        path.unlink()
    store = ingest(copy)
    assert_same(store, plain)
    assert store.sql("select distinct path from trials where source = 'tau-bench'").item().endswith(tuple(codecs))
    assert ingest(copy).last_ingest.n_read == 0


def test_archives_found_in_a_folder_name_systems_and_join_their_jobs(tmp_path, ingest):
    runs = tmp_path / "runs"
    names = ["a.zip", "b.tar", "c.tgz", "d.tar.zst", "e.tar.xz", "f.tar.bz2"]
    for index, name in enumerate(names):
        trial = write_trial(runs / name[0] / "job", reward=1.0)
        write_json(trial.parent / "result.json", {"id": name[0], "n_total_trials": 1})
        pack(trial, trial.with_name(f"{trial.name}.zip"))
        shutil.rmtree(trial)
        pack(runs / name[0], runs / name, "." if index % 2 else None)
        if index:  # the first lies beside its unpacked form
            shutil.rmtree(runs / name[0])
    store = ingest(runs, system_depth=1)
    assert store.sql("select system, run_id from trials order by all").rows() == [(n[0], n[0]) for n in names]
    assert store.sql("select reason, system from uncounted_trials").rows() == [("duplicate", "a")]
    (runs / "b.tar").unlink()
    assert store.prune() == [str(runs / "b.tar" / "job")]


def test_a_named_compressed_table_is_read_even_beside_another_of_its_name(tmp_path, ingest):
    (tmp_path / "trials.csv").write_text("task,model,reward\na,m,0\n")
    (tmp_path / "trials.csv.gz").write_bytes(gzip.compress(b"task,model,reward\na,m,1\nb,m,1\n"))
    store = ingest((tmp_path / "trials.csv.gz").as_uri())
    assert store.sql("select reward, path from trials").rows() == [(1.0, str(tmp_path / "trials.csv.gz"))] * 2


def test_a_table_in_an_archive_is_read_when_it_is_named_or_alone(tmp_path, ingest):
    for name, members in {"alone.zip": ["a.csv"], "both.zip": ["both/b.csv", "both/unnamed.csv"]}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in members:
                archive.writestr(member, f"task,model,reward\n{member},m,1\n")
    store = ingest([tmp_path / "alone.zip", tmp_path / "both.zip/both/b.csv"])
    assert sorted(store.table("runs")["path"]) == [f"{tmp_path}/alone.zip/a.csv", f"{tmp_path}/both.zip/both/b.csv"]


def test_a_bad_archive_is_reported_and_costs_nothing_else(tmp_path, ingest, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OVERPACKED_BYTES", 2**16)
    runs = tmp_path / "runs"
    write_trial(runs / "job", "sound", 1.0)
    for task in ("before-the-cut", "lost"):
        write_trial(tmp_path / "cut", task, 1.0)
    whole = pack(tmp_path / "cut", tmp_path / "cut.tar").read_bytes()
    (runs / "cut.tar").write_bytes(whole[: whole.index(b"cut/lost") // 512 * 512 - 1024])
    (runs / "text.zip").write_text("not an archive")
    (runs / "cut.json.gz").write_bytes(gzip.compress(b'{"a": 1}')[:-6])
    with zipfile.ZipFile(runs / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("zeros.json", bytes(2**23))
    with tarfile.open(runs / "escape.tar", "w") as escape:
        for name in ("../../../escaped.json", "kept.txt"):
            escape.addfile(tarfile.TarInfo(name), io.BytesIO())
        link = tarfile.TarInfo("link.json")
        link.type, link.linkname = tarfile.SYMTYPE, str(next(runs.glob("job/*/result.json")))
        escape.addfile(link)
    store = ingest(runs)
    assert sorted(store.table("trials")["task_id"]) == ["before-the-cut", "sound"]
    problems = dict(
        store.sql("select parse_filename(relative), reason from (select path as relative, reason from problems)").rows()
    )
    assert "EVALSIFT_MAX_OVERPACKED_BYTES" in problems["bomb.zip"]
    assert "lies outside" in problems["escape.tar"] and "link to a file outside" in problems["escape.tar"]
    assert all("cut off" in problems[name] for name in ("cut", "text.zip", "cut.json.gz"))


def test_a_file_that_may_hold_runs_is_a_warning(tmp_path):
    trial = write_trial(tmp_path / "runs" / "job", reward=1.0)
    pack(trial, trial / "workspace.tgz")
    for name, text in {"old.7z": "", "scores.csv": "task,score\n", "tasks.csv": "task,label\n"}.items():
        (tmp_path / "runs" / name).write_text(text)
    said = cli("ingest", tmp_path / "runs", "--store", tmp_path / "store").err
    warning = next(line for line in said.splitlines() if "runs may be there" in line)
    assert "old.7z" in warning and "scores.csv" in warning and "tasks.csv" not in warning
    assert "Left packed" in said and "workspace.tgz" in said


@needs_corpus
def test_the_corpus_gives_the_same_trials_from_an_archive(tmp_path, ingest, corpus_store):
    with tarfile.open(tmp_path / "corpus.tar", "w") as archive:
        archive.add(CORPUS, "corpus")
    assert every_copy(ingest(tmp_path / "corpus.tar")) == every_copy(corpus_store(""))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["job", "job.zip"])
def test_a_python_built_without_bz2_and_lzma_reads_what_needs_neither(tmp_path, name):
    write_trial(tmp_path / "job", "a", 1)
    pack(tmp_path / "job", tmp_path / "job.zip")
    program = (
        "import sys; sys.modules.update(bz2=None, lzma=None); import evalsift;"
        "print(evalsift.ingest(*sys.argv[1:]).table('trials')['reward'].to_list())"
    )
    command = [sys.executable, "-c", program, tmp_path / name, tmp_path / "store"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "[1.0]\n", done.stderr
