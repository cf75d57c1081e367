"""A client's error is found in whichever field a harness put it, and what only looks like one excuses nothing."""

import csv
import json
import random
import re

import polars as pl
import pytest

import evalsift
from evalsift.ingestion.client_errors import CAUGHT

RAISED = {
    "Error code: 429 - {'error': {'code': 'rate_limit_exceeded'}}": "rate_limit",
    "429 Client Error: Too Many Requests for url: https://openrouter.ai/api/v1/chat/completions": "rate_limit",
    "An error occurred (ThrottlingException) when calling the Converse operation: Too many requests": "rate_limit",
    "Your credit balance is too low to access the Anthropic API.": "quota",
}
LABELS = ("{}", "ERROR {}", "[错误] {}", "threw: Error: {}", "Failed after 3 retries: {}")
FIELDS = ("response", "prediction", "notes", "stderr", "comment", "explanation", "status", "whatever")
LOOK_ALIKES = (
    "Error: the weather API returned 503",
    "The client should retry when it gets Error code: 429 - rate limit",
    "API error: 503 means that the service is unavailable",
    "Tests failed: ConnectionError: Connection refused",
    "Failed: the agent ignored OpenAI's rate limit",
)


def causes(tmp_path, records, name="r.jsonl"):
    with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
        if name.endswith(".csv"):
            csv.writer(file).writerows([records[0].keys(), *(record.values() for record in records)])
        else:
            file.writelines(json.dumps(record) + "\n" for record in records)
    store = evalsift.ingest(tmp_path / name, tmp_path / "store", workers=1)
    return dict(store.sql("select task_id, if(is_lost, cause, 'kept') from trials where not is_success").rows())


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
def test_a_clients_error_is_found_in_any_field_behind_any_label(tmp_path, name):
    texts = {label.format(text): cause for label in LABELS for text, cause in RAISED.items()}
    texts |= {"LLM call failed: too many requests": "rate_limit", **dict.fromkeys(LOOK_ALIKES, "kept")}
    cases = {f"{field}-{n}": (field, text) for field in FIELDS for n, text in enumerate(texts)}
    cases = {
        task: (field, text) for task, (field, text) in cases.items() if field != "status" or text not in LOOK_ALIKES
    }
    blank = {"task_id": "", "correct": False, **dict.fromkeys(FIELDS)}
    records = [blank | {"task_id": task, field: text} for task, (field, text) in cases.items()]
    found = causes(tmp_path, [*records, blank | {"task_id": "passed", "correct": True}], name)
    assert found == {task: texts[text] for task, (_, text) in cases.items()}


def test_it_is_found_at_any_depth_and_at_the_end_of_a_log_but_not_in_the_task_or_the_models_words(tmp_path):
    error = "openai.RateLimitError: Error code: 429 - slow down"
    cases = {
        "nested": {"result": {"raw": error}},
        "log": {"agent_log": f"step 1\nstep 2\n{error}\n"},
        "traceback": {"info": f'Traceback (most recent call last):\n  File "a.py", line 1\n{error}'},
        "got-over": {"agent_log": f"{error}\nstep 2"},
        "issue": {"problem_statement": error},
        "billed": {"raw": error, "output_tokens": 12},
        "lines": {"response": "litellm.Timeout: Request timed out.\nLiteLLM Retried: 3 times"},
        "retried": {"response": "It is 7.", "stderr": "WARNING: LLM call failed: 429 Too Many Requests"},
        "solution": {"stdout": "API error: 503 Service Unavailable", "output_tokens": 12},
        "graded": {"feedback": "API call failed: 401, since the agent left out the token", "output_tokens": 12},
        "of-a-tool": {"final_answer": "API call failed: HTTP 429", "n_tool_calls": 3},
    }
    found = causes(tmp_path, [{"task_id": task, "correct": False, **fields} for task, fields in cases.items()])
    assert [task for task in cases if found[task] != "kept"] == ["nested", "log", "traceback", "lines"]


def test_a_field_in_which_the_passes_have_such_errors_too_is_the_task(tmp_path):
    records = [{"task_id": f"t{n}", "correct": n > 0, "text": text} for n, text in enumerate(RAISED)]
    assert causes(tmp_path, records) == {"t0": "kept"}


def test_python_and_polars_agree_on_repetitive_text():
    """With labels that can be divided in many ways, Python would take hours over some of these."""
    draw, pieces = random.Random(1), ["error", " ", ":", ".", "(", ")", "-", "api", "]", "429 ", "Error code: 429 - "]
    texts = [("".join(draw.choices(pieces, k=draw.randint(1, 6))) * 300)[:600] for _ in range(2_000)]
    found = [re.match(CAUGHT, text) is not None for text in texts]
    assert any(found)
    assert pl.Series(texts).str.contains(CAUGHT).to_list() == found
