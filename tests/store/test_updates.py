"""After more trials arrive, only they are worked on, and every table is what a fresh store would hold."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalsift
from evalsift.classify import verdicts
from support import EXAMPLES, agent_step, write_trial

pytestmark = pytest.mark.slow
TABLES = ("trials", "rule_hits", "flag_evidence", "test_results", "file_actions")
NO_PYTEST = "/tests/test.sh: line 9: pytest: command not found"


def tables_of(store):
    return {name: store.table(name).to_dicts() for name in TABLES}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Synthetic runs whose verdicts, flags and groups each depend on the others."""
    folder = tmp_path_factory.mktemp("runs")
    steps = [agent_step("echo 1 > /app/answer.txt")]
    for agent in ("one", "two", "three"):
        write_trial(folder / agent, "broken", 0.0, agent=agent, steps=steps, verifier_output=NO_PYTEST)
        write_trial(folder / agent, "free", 1.0, agent=agent, steps=steps, verifier_output="1 passed in 0.1s")
    write_trial(folder / "nop", "free", 1.0, agent="nop", model=None)
    shutil.copytree(EXAMPLES / "harbor" / "pilot-aurora-large", folder / "pilot")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def fresh(runs, tmp_path_factory):
    store = evalsift.ingest(runs, tmp_path_factory.mktemp("fresh"))
    store.tag("answers", "answer")
    return tables_of(store)


@settings(max_examples=2)
@given(order=st.permutations(range(5)), n_first=st.integers(1, 4))
def test_any_order_of_ingestion_gives_the_tables_of_a_fresh_store(runs, fresh, order, n_first):
    with tempfile.TemporaryDirectory() as folder:
        store = evalsift.ingest([runs[place] for place in order[:n_first]], Path(folder))
        store.tag("answers", "answer")
        assert tables_of(store) != fresh
        assert tables_of(evalsift.ingest([runs[place] for place in order[n_first:]], Path(folder))) == fresh


def test_rules_read_only_the_trials_that_are_new_or_whose_peers_changed(tmp_path, ingest, monkeypatch):
    judged, judge = [], verdicts.judge

    def watched(rule_set, evidence):
        judged.append(sorted(evidence.trials.collect()["task_id"]))
        return judge(rule_set, evidence)

    monkeypatch.setattr(verdicts, "judge", watched)
    for task in "ab":
        write_trial(tmp_path / "monday", task, 0.0)
    ingest(tmp_path).table("trials")
    write_trial(tmp_path / "tuesday", "c", error=("RateLimitError", "429 rate limit"))
    store = ingest(tmp_path)
    assert store.sql("select task_id from trials where is_lost").item() == "c"
    store.configure(pass_threshold=0)
    assert store.sql("select count(*) from trials where is_success").item() == 2
    assert judged == [["a", "b"], ["c"], ["a", "b", "c"]]


def test_later_trials_can_show_that_an_earlier_reply_came_from_the_client(tmp_path, ingest):
    def write_run(name, tasks, reply, n_tokens):
        messages = [{"role": "user", "content": "What is 6 times 7?"}, {"role": "assistant", "content": reply}]
        said = {"benchmark": "sums", "model": "m", "messages": messages, "usage": {"completion_tokens": n_tokens}}
        lines = (json.dumps({"task_id": task, "correct": reply == "42", **said}) for task in tasks)
        (tmp_path / name).write_text("\n".join(lines))
        store = ingest(tmp_path / name)
        return store.sql("select last_words from trials where task_id = 'a'").item()

    assert write_run("monday.jsonl", "ab", "Please top up your account", 0) is None
    assert write_run("tuesday.jsonl", "cd", "42", 3) == "Please top up your account"
