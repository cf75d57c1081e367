"""Each test's result, from pytest's output and from what harnesses record."""

import polars as pl
import pytest

import evalsift
from evalsift.activity.test_results import results_of
from evalsift.store.tables import FACTS
from support import needs_corpus, write_trial

LISTED = """\
PASSED ../tests/test_outputs.py::test_a
PASSED ../tests/test_outputs.py::test_b[two words - x]
FAILED ../tests/test_outputs.py::test_c - assert 1 == 2
========== 1 failed, 2 passed, 3 warnings in 0.07s ==========
"""
OUTPUTS = {
    LISTED: "passed 2 of 3; failed test_c",
    LISTED.replace("FAILED", "\x1b[31mFAILED\x1b[0m").replace("\n", "\r\n"): "passed 2 of 3; failed test_c",
    "a::T::x PASSED [ 50%]\na::T::y FAILED [100%]\n1 failed, 1 passed in 1s": "passed 1 of 2; failed a::T::y",
    "..F.\nFAILED a.py::test_c\n1 failed, 3 passed in 0.1s": "passed 3 of 4; failed a.py::test_c",
    "=== summary ===FAILED a::x - Key...FAILED a::y\n== 2 failed in 1s ==": "passed 0 of 2; failed a::x, a::y",
    "PASSED a::x\nERROR a::x - teardown\n== 1 passed, 1 error in 1s ==": "passed 0 of 1; failed a::x",
    "== 4 skipped in 0.1s ==": "passed 0 of 4",
    "== 1 passed in 0.1s ==\n== 2 failed in 0.1s ==": "passed 1 of 3",
    LISTED * 2: "passed 2 of 3; failed test_c",
    "..F.\nFAILED a::x\n1 failed, 3 passed in 0.1s\n" * 2: "passed 3 of 4; failed a::x",
    "FAILED a::x\n1 failed, 1 passed in 1s\nFAILED b::x\n1 failed, 1 passed in 1s": "passed 2 of 4; failed a::x, b::x",
    "[gw0] [ 50%] PASSED a::x \n[gw1] [100%] FAILED a::y \n1 failed, 1 passed in 1s": "passed 1 of 2; failed a::y",
    "FAILED a::x\n== 1 failed, 1 passed, 4 subtests passed in 1s ==": "passed 1 of 2; failed a::x",
    "-- Captured stdout call --\n== test session starts ==\nFAILED inner::x\n== 1 failed, 8 passed in 1s ==\n"
    + LISTED: "passed 2 of 3; failed test_c",
    "..F.\nFAILED a::x": "no total; failed a::x",
    "ERROR collecting a.py\nERROR a.py\n== 1 error in 0.1s ==": None,
    "a.py::test_a PASSED [ 10%]\na.py::test_b ": None,
    "Installed 5 packages in 22ms\nPASS: All tests passed": None,
    "": None,
}


def summaries(outputs=(), recorded=()):
    signals = pl.DataFrame(
        [{"copy_id": index, "text": text} for index, text in enumerate(outputs)], FACTS["signals"].schema
    )
    recorded = pl.DataFrame([{"copy_id": 0, **row} for row in recorded], FACTS["recorded_tests"].schema)
    found = dict(results_of(signals.lazy(), recorded.lazy())[1].select("copy_id", "test_summary").rows())
    return [found.get(index) for index in range(max(len(outputs), 1))]


def test_pytests_output_is_counted_and_what_it_does_not_say_stays_unknown():
    assert dict(zip(OUTPUTS, summaries(list(OUTPUTS)), strict=True)) == OUTPUTS


def test_ctrf_counts_only_where_pytest_does_not_name_every_test():
    ctrf = [{"test": "test_outputs.py::test_b", "status": "failed", "source": "ctrf"}]
    assert summaries([LISTED], ctrf) == ["passed 2 of 3; failed test_c"]
    assert summaries(["1 failed in 1s"], ctrf) == ["passed 0 of 1; failed test_b"]


def test_swe_benchs_two_lists_are_never_pooled():
    results = (("fix", "failed", "fail_to_pass"), ("a", "passed", "pass_to_pass"), ("b", "failed", "pass_to_pass"))
    recorded = [
        {"test": test, "status": status, "test_list": kind, "source": "harness"} for test, status, kind in results
    ]
    assert summaries(recorded=recorded) == ["passed 0 of 1, and broke 1 that passed before; failed fix, b"]


def test_the_view_the_evidence_and_the_report_show_the_same_results(tmp_path):
    for output in (LISTED, LISTED.replace("PASSED", "FAILED", 1).replace("1 failed, 2", "2 failed, 1"), "no counts"):
        write_trial(tmp_path / "job", reward=0, verifier_output=output)
    for reward, output in ((0, LISTED), (0, LISTED), (1, None)):
        write_trial(tmp_path / "job", "was-solved", reward, verifier_output=output)
    store = evalsift.ingest(tmp_path / "job", tmp_path / "store")
    assert store.sql("select n_tests, n_tests_passed, evidence from trials order by trial_name limit 3").rows() == [
        (3, 2, "passed 2 of 3; failed test_c"),
        (3, 1, "passed 1 of 3; failed test_a, test_c"),
        (None, None, "the verifier's output shows no test, though tests ran in other trials of the task"),
    ]
    assert set(store.table("test_results")["test"]) == {"test_a", "test_b[two words - x]", "test_c"}
    assert store.report("tests")["test", "n_failed", "n_trials", "is_never_passed", "example_message"].rows() == [
        ("test_c", 2, 2, True, "assert 1 == 2"),
        ("test_c", 2, 2, False, "assert 1 == 2"),
        ("test_a", 1, 2, False, None),
    ]


@needs_corpus
@pytest.mark.parametrize("folder", ["harbor", "swe-bench"])
def test_real_counts_agree_with_the_reward(corpus_store, folder):
    trials = corpus_store(folder).sql("from trials where n_tests_passed + n_tests_failed > 0")
    has_failure = pl.col("n_tests_failed") + pl.col("n_tests_broken").fill_null(0) > 0
    assert trials.height > 40
    assert trials.filter(has_failure == pl.col("is_success")).height <= trials.height / 100
