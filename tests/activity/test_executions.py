"""Outcomes of code executions, from files of records and from Python tool calls."""

import json

import polars as pl
import pytest

import evalsift
from evalsift.activity.executions import RULES, judge, matches
from support import agent_step, cli, write_trial

MARKER = "ALL_ASSERTIONS_PASSED"
CASES = [(rule_set, rule) for rule_set in ("default", "reflexion") for rule in RULES[rule_set]]


def failures(examples):
    frame = pl.LazyFrame(examples, schema={"error_name": pl.String, "error_value": pl.String}, orient="row")
    return frame.with_columns(is_success=False, origin=pl.lit("record"), output=pl.lit(MARKER), stdout=pl.lit(""))


def both_outcomes(name, value=""):
    return judge(failures([(name, value)])).select("outcome", "reflexion_outcome").collect().row(0)


def e2b(error=None, stdout=(), results=(), **more):
    logs = json.dumps({"stdout": list(stdout), "stderr": []})
    return {"results": list(results), "logs": logs, "error": error and json.dumps(error), **more}


def write_lines(path, lines, encoding="utf-8"):
    path.write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines), encoding=encoding)
    return path


def traceback(last_line):
    return f'Traceback (most recent call last):\n  File "<stdin>", line 1, in <module>\n    f()\n{last_line}\n'


@pytest.mark.parametrize(("rule_set", "rule"), CASES, ids=[f"{s}-{rule['name']}" for s, rule in CASES])
def test_a_rule_decides_its_examples_and_misses_its_near_misses(rule_set, rule):
    column = "rule" if rule_set == "default" else "reflexion_rule"
    assert set(judge(failures(rule["matches"])).collect()[column]) == {rule["name"]}
    assert not failures(rule["misses"]).select(matches(rule)).collect().to_series().any()


@pytest.mark.parametrize("name", ["ZeroDivisionError", "NameError", "KeyError", "TypeError"])
def test_a_bug_in_the_code_is_not_infrastructure(name):
    assert both_outcomes(name) == ("RUNTIME_ERROR", "SANDBOX_ERROR")


@pytest.mark.parametrize("name", ["IndentationError", "TabError"])
def test_bad_indentation_is_a_syntax_error(name):
    assert both_outcomes(name) == ("SYNTAX_ERROR", "SANDBOX_ERROR")


def test_an_argument_called_timeout_is_no_timeout():
    assert both_outcomes("TypeError", "unexpected keyword argument 'timeout'") == ("RUNTIME_ERROR", "TIMEOUT")


def test_a_kill_is_no_timeout_and_memory_has_a_class_of_its_own():
    assert both_outcomes("TimeoutException", "The sandbox was killed") == ("SANDBOX_ERROR", "TIMEOUT")
    assert both_outcomes("MemoryError") == ("OUT_OF_MEMORY", "SANDBOX_ERROR")


def test_each_outcome_has_its_group_and_response_and_no_failure_passes_its_assertions():
    names = ["SyntaxError", "ImportError", "KeyError", "AssertionError", "TimeoutError", "SandboxError"]
    judged = judge(failures([(name, None) for name in names])).collect()
    assert judged.select("outcome_group", "response").rows() == [
        *[("fixable", "retry")] * 3,
        ("verification", "trust_verdict"),
        *[("infrastructure", "fall_back_to_text")] * 2,
    ]
    assert not judged["assertions_passed"].any()


CALLS = {
    "fine": ("python", f"4\n{MARKER}\n", ("SUCCESS", None)),
    "chained": (
        "python",
        f"{traceback('KeyError: 1')}\nDuring handling...\n\n{traceback('AssertionError')}\nNote: printed later",
        ("ASSERTION_FAILURE", "AssertionError"),
    ),
    "syntax": (
        "python",
        "  File \"<stdin>\", line 1\n    x(\n     ^\nSyntaxError: '(' was never closed",
        ("SYNTAX_ERROR", "SyntaxError: '(' was never closed"),
    ),
    "ipython": (
        "execute_ipython_cell",
        "\x1b[0;31mModuleNotFoundError\x1b[0m    Traceback (most recent call last)\nCell In[1], line 1\n"
        "----> 1 import x\n\nModuleNotFoundError: No module named 'x'\n[Jupyter current working directory: /w]",
        ("IMPORT_ERROR", "ModuleNotFoundError: No module named 'x'"),
    ),
    "caught": ("python", f"<returncode>0</returncode>\n{traceback('KeyError: 1')}", ("SUCCESS", None)),
    "prose": ("python", "A ValueError: is raised when\nit timed out", ("SUCCESS", None)),
    "exits": ("run_python", "no\n[Command failed with exit code 3]", ("RUNTIME_ERROR", "exit code 3")),
    "slow": ("python", "Exit code 124\n", ("TIMEOUT", "exit code 124")),
    "unanswered": ("python", None, ("UNKNOWN", None)),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("executions")
    steps = [agent_step({"code": "f()"}, output, tool) for tool, output, _ in CALLS.values()]
    others = [agent_step("python x.py", traceback("KeyError: 1")), agent_step({"language": "js"}, "", "run_code")]
    write_trial(root / "job", "task", 1, steps=steps + others)
    write_lines(
        root / "evaluator.jsonl",
        [
            {"id": "marked", "success": True, "output": MARKER, "error_name": None, "execution_time_ms": 1500},
            {"id": "unmarked", "success": True, "output": MARKER.lower()},
            "",
            '{"success": tru',
            {"success": "perhaps"},
            {"id": "bug", "success": False, "error_name": "KeyError", "error_value": "sk-ant-" + "a1" * 12},
            {"id": "unavailable", "success": False, "error_value": "Sandbox not available (E2B_API_KEY not set)"},
            {"id": "stored", "failure_type": "sandbox_error", "error_message": "TabError: tabs: 2"},
        ],
        encoding="utf-16",
    )
    write_lines(
        root / "e2b.jsonl",
        [
            e2b(id="picture", results=[{"png": "A" * 40_000}, {"text": repr(MARKER)}]),
            e2b(id="printed", stdout=["ALL_ASSERT", "IONS_PASSED\n"]),
            e2b({"name": "AssertionError", "value": "2 != 3", "traceback": "..."}, id="false"),
        ],
    )
    write_lines(root / "other.jsonl", [{"success": True, "task_id": "a", "execution_time_ms": 3}])
    return evalsift.ingest(root, tmp_path_factory.mktemp("store"))


def record(store, record_id, columns):
    return store.sql(f"select {columns} from executions where record_id = $id", {"id": record_id}).row(0)


def test_a_marker_that_was_printed_counts_only_by_default(store):
    passed = {
        name: record(store, name, "assertions_passed, reflexion_assertions_passed")
        for name in ("printed", "picture", "marked", "unmarked")
    }
    assert passed == {
        "printed": (True, False),
        "picture": (True, True),
        "marked": (True, True),
        "unmarked": (False, False),
    }


def test_every_shape_of_record_is_read(store):
    columns = "outcome, reflexion_outcome, error_message"
    assert record(store, "false", columns) == ("ASSERTION_FAILURE", "ASSERTION_FAILURE", "AssertionError: 2 != 3")
    assert record(store, "stored", columns) == ("SYNTAX_ERROR", "SANDBOX_ERROR", "TabError: tabs: 2")
    assert record(store, "bug", columns) == ("RUNTIME_ERROR", "SANDBOX_ERROR", "KeyError: [REDACTED]")
    assert record(store, "unavailable", columns)[:2] == ("SANDBOX_ERROR", "SANDBOX_ERROR")
    assert record(store, "marked", "duration_s, error_message") == (1.5, None)


def test_python_tool_calls_are_judged_by_their_last_traceback_and_exit_code(store):
    rows = store.sql("select outcome, error_message from executions where trial_id is not null order by seq").rows()
    assert dict(zip(CALLS, rows, strict=True)) == {name: expected for name, (*_, expected) in CALLS.items()}


def test_records_are_no_trials_and_bad_lines_are_problems(store):
    assert (store.table("trials").height, store.table("uncounted_trials").height) == (1, 0)
    assert [reason.split(":")[0] for reason in store.report("problems")["reason"]] == ["line 4", "record 3"]


def test_the_report_counts_trials_and_files_apart_under_either_rule_set(store):
    def counts(**options):
        report = store.report("executions", **options).filter(pl.col("file").str.ends_with("evaluator.jsonl"))
        return report.select("outcome", "n_executions", "share", "n_assertions_passed", "n_disputed").rows()

    assert counts(rules="reflexion") == [("SANDBOX_ERROR", 3, 0.6, 0, 2), ("SUCCESS", 2, 0.4, 1, 0)]
    assert [row[:2] for row in counts()] == [
        ("SUCCESS", 2),
        ("RUNTIME_ERROR", 1),
        ("SANDBOX_ERROR", 1),
        ("SYNTAX_ERROR", 1),
    ]
    assert store.report("executions")["n_executions"].sum() == len(CALLS) + 8
    assert store.report("executions", where="task_id = 'task'")["n_executions"].sum() == len(CALLS)


def test_a_file_of_records_alone_is_enough_and_an_edit_replaces_its_rows(tmp_path):
    path = tmp_path / "records.jsonl"
    for n_records in (3, 2):
        write_lines(path, [e2b()] * n_records)
        assert cli("ingest", path).code == 0
        assert [row["n_executions"] for row in cli("report", "executions", "--format", "json").json()] == [n_records]
