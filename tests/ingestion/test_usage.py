"""Usage has one meaning per column, whichever provider or harness counted it."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsift.ingestion.usage import Usage, from_provider, settle, total, usage_of
from evalsift.store.tables import ModelUsage
from support import CORPUS, agent_step, needs_corpus, write_trial

# One call as each provider writes it: a prompt of 1,000 tokens, 600 of them cached, and a reply of 80, 30 reasoning.
CHAT = {
    "prompt_tokens": 1000,
    "completion_tokens": 80,
    "total_tokens": 1080,
    "prompt_tokens_details": {"cached_tokens": 600},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
ANTHROPIC_CACHE = {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 150}
WHOLE, WITH_WRITES = Usage(1000, 600, None, 80, 30), Usage(1000, 600, 150, 80)
SHAPES = {
    "OpenAI Chat": (CHAT, WHOLE),
    "OpenAI Responses": (
        {
            "input_tokens": 1000,
            "output_tokens": 80,
            "input_tokens_details": {"cached_tokens": 600},
            "output_tokens_details": {"reasoning_tokens": 30},
        },
        WHOLE,
    ),
    "Anthropic": ({"input_tokens": 250, "output_tokens": 80, **ANTHROPIC_CACHE}, WITH_WRITES),
    "Anthropic through LiteLLM": ({"prompt_tokens": 1000, "completion_tokens": 80, **ANTHROPIC_CACHE}, WITH_WRITES),
    "Bedrock": (
        {"inputTokens": 250, "outputTokens": 80, "cacheReadInputTokens": 600, "cacheWriteInputTokens": 150},
        WITH_WRITES,
    ),
    "Claude Code's totals": (
        {"inputTokens": 250, "outputTokens": 80, "cacheReadInputTokens": 600, "cacheCreationInputTokens": 150},
        WITH_WRITES,
    ),
    "Gemini": (
        {
            "promptTokenCount": 900,
            "toolUsePromptTokenCount": 100,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 50,
            "thoughtsTokenCount": 30,
        },
        WHOLE,
    ),
    "Gemini's Python client": (
        {
            "prompt_token_count": 1000,
            "cached_content_token_count": 600,
            "candidates_token_count": 50,
            "thoughts_token_count": 30,
        },
        WHOLE,
    ),
    "OpenRouter": (
        CHAT | {"cost": 0.02, "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 150}},
        Usage(1000, 600, 150, 80, 30, 0.02),
    ),
    "OpenRouter with one's own key": (
        CHAT | {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}},
        WHOLE._replace(reported_cost_usd=5.25),
    ),
    "xAI": (CHAT | {"completion_tokens": 50}, WHOLE),
    "DeepSeek": (CHAT | {"prompt_tokens_details": None, "prompt_cache_hit_tokens": 600}, WHOLE),
    "vLLM": (CHAT | {"prompt_tokens_details": None, "completion_tokens_details": None}, Usage(1000, None, None, 80)),
    "nothing": (None, Usage()),
    "nonsense": ({"prompt_tokens": "many", "completion_tokens": -1, "prompt_tokens_details": 3}, Usage()),
}


@pytest.mark.parametrize("provider", SHAPES)
def test_every_provider_gives_the_same_columns(provider):
    raw, expected = SHAPES[provider]
    assert from_provider(raw) == expected


@pytest.mark.parametrize(
    ("recorded", "settled", "repairs"),
    [
        (WHOLE, WHOLE, []),
        (Usage(250, 600, 150, 80), WITH_WRITES, ["cache_outside_input"]),
        (Usage(700, 600, 300, 80), Usage(1000, 600, 300, 80), ["cache_writes_outside_input"]),
        (Usage(None, 600, None, 80), Usage(output_tokens=80), ["cache_without_input"]),
        (Usage(9, None, None, 20, 30), Usage(9, None, None, 50, 30), ["reasoning_outside_output"]),
        (Usage(0, 0, 0, 0, 0, 0.0), Usage(), ["zero_usage_unknown", "zero_cost_unknown"]),
        (Usage(0, 0, 0, 80), Usage(output_tokens=80), ["zero_input_unknown"]),
        (WHOLE._replace(reported_cost_usd=-1.0), WHOLE, ["negative_unknown"]),
    ],
)
def test_a_fault_is_repaired_or_made_unknown_and_named(recorded, settled, repairs):
    row = ModelUsage("agent", None, None, *recorded)
    assert (settle(row), usage_of(row)) == (repairs, settled)


COUNTS = st.none() | st.integers(-1, 5) | st.integers(0, 10**7)


@given(st.lists(st.tuples(*[COUNTS] * 5), min_size=1, max_size=8))
def test_cache_never_exceeds_input_in_a_call_or_a_sum(calls):
    rows = [ModelUsage("agent", None, None, *call) for call in calls]
    for row in rows:
        settle(row)
        assert settle(row) == []
    for usage in (*map(usage_of, rows), total(map(usage_of, rows))):
        assert 0 <= (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0) <= (usage.input_tokens or 0)


def test_harbor_repairs_a_split_reply_and_flags_totals_that_cover_only_part(ingest, tmp_path):
    def step(prompt, cached, written, output):
        extra = {"cache_creation_input_tokens": written}
        counts = {"prompt_tokens": prompt, "cached_tokens": cached, "completion_tokens": output}
        return agent_step(metrics={**counts, "cost_usd": 0.5, "extra": extra})

    steps = [step(10, 0, 100, 1), step(10, 0, 100, 7), step(105, 100, 20, 3)]
    write_trial(tmp_path, "split", 1, tokens=(125, 100, 11), cost=1.5, steps=steps)
    write_trial(tmp_path, "short", 1, tokens=(50, 0, 3), steps=[step(50, 0, 0, 3), step(60, 0, 0, 3)])
    write_trial(tmp_path, "no totals", 1, steps=[step(50, 0, 0, 3), step(60, 0, 0, 3)])
    done = {"agent_result": {"n_input_tokens": 9, "n_output_tokens": 1}}
    write_trial(tmp_path, "steps", 1, step_results=[{"step_name": "a", **done}, {"step_name": "b", "agent_result": {}}])
    columns = "task_id, input_tokens, cache_write_tokens, output_tokens, reported_cost_usd, usage_repairs"
    assert ingest(tmp_path).sql(f"select {columns} from trials order by task_id").rows() == [
        ("no totals", 110, 0, 6, 1.0, "totals_from_trajectory"),
        ("short", 50, None, 3, None, "totals_below_calls"),
        ("split", 235, 120, 10, 1.0, "cache_writes_outside_input,split_reply_repeated"),
        ("steps", 9, None, 1, None, "steps_without_usage"),
    ]


@pytest.fixture(scope="module")
def harbor_usage(corpus_store):
    columns = "input_tokens, cache_read_tokens, output_tokens, reported_cost_usd, usage_repairs"
    return {
        path: rest for path, *rest in corpus_store("harbor").sql(f"select path, {columns} from derived_resolved").rows()
    }


@needs_corpus
def test_harbor_totals_are_the_recorded_ones_wherever_no_repair_applies(harbor_usage):
    with (CORPUS / "harbor" / "expected.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    n_compared = 0
    for row in expected:
        *ours, repairs = harbor_usage[str((CORPUS / "harbor" / row["path"]).resolve())]
        recorded = [row[key] for key in ("input_tokens", "cache_tokens", "output_tokens", "cost_usd")]
        if repairs in (None, "input_too_small"):
            assert ours == pytest.approx([float(cell) if cell else None for cell in recorded]), row["path"]
            n_compared += 1
    assert n_compared > 0.9 * len(expected)


@needs_corpus
@pytest.mark.parametrize(
    ("trial", "usage", "repair"),
    [
        ("t2-add-tests-normalizer__BPeAoa2", [2555 + 108032, 108032, 646, None], "cache_outside_input"),
        ("task-email-triage__fEmQAc2", [5093 + 47872, 47872, 2319, None], "cache_outside_input"),
        ("session-chain-analysis__UGpJKzs", [80315 + 553472, 553472, 1634, None], "totals_below_calls"),
        # Recorded as 6,697,994 in and 29,163 out; these are the sums over its 58 distinct replies, writes included.
        ("trial-01-mac-RGnXYrX", [4412786, 4302820, 28925, None], "split_reply_repeated"),
        ("trial-01-mac-RGnXYrX", [4412786, 4302820, 28925, None], "cache_writes_outside_input"),
        # The first file says 2,252 and its continuation 7,802, which includes that.
        ("summarization-linear-history/trajectory.json", [7802, 0, 1030, 0.029805], "continuation_totals_cumulative"),
        ("custom-memory-heap-crash__72cyZ5M", [None] * 4, "zero_usage_unknown"),
    ],
)
def test_each_harbor_repair_gives_the_right_value_on_a_real_trial(harbor_usage, trial, usage, repair):
    ((*ours, repairs),) = [found for path, found in harbor_usage.items() if path.endswith(trial)]
    assert ours == pytest.approx(usage)
    assert repair in repairs.split(",")


@needs_corpus
def test_a_cost_of_zero_for_real_work_is_unknown_and_a_result_outranks_steps_that_fall_short(harbor_usage):
    by_name = {path.rpartition("__")[2]: usage for path, usage in harbor_usage.items()}
    assert (by_name["kFdZhTa"][0], *by_name["kFdZhTa"][3:]) == (789477, None, "zero_cost_unknown")
    assert (by_name["seyVuA5"][0], by_name["seyVuA5"][-1]) == (303849, None)


@needs_corpus
@pytest.mark.parametrize("folder", ["harbor", "inspect"])
@pytest.mark.parametrize("table", ["all_trials", "model_calls", "model_usage"])
def test_cache_never_exceeds_input_in_real_runs(corpus_store, folder, table):
    cached = "coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0)"
    assert corpus_store(folder).sql(f"from {table} where {cached} > coalesce(input_tokens, 0)").is_empty()
