"""Synthetic question-and-answer records for the speed benchmark. The same arguments give the same files."""

import json
import random
from datetime import UTC, datetime
from itertools import islice

MODELS = ("openai/gpt-4o", "openai/gpt-4o-mini", "anthropic/claude-haiku-4-5", "acme/small")
WORDS = ("salt", "lake", "north", "seven", "half", "of", "a", "the", "under", "ratio", "prime", "orbit", "verb", "king")


def questions():
    chance = random.Random(0)
    for number in range(10**9):
        asked, reply = (" ".join(chance.choices(WORDS, k=chance.randint(*size))) for size in ((15, 40), (30, 90)))
        yield number, f"{asked}?", reply, chance.choice("ABCD"), chance.choice("ABCD")


def lines():
    for number, asked, reply, answer, target in questions():
        is_lost = number % 97 == 0
        said = {"system": "End with one letter.", "user": asked, "assistant": f"{reply}. So {answer}."}
        messages = [{"role": role, "content": content} for role, content in said.items()]
        record = {
            "question_id": f"q{number // len(MODELS)}",
            "benchmark": "synthetic-quiz",
            "model": MODELS[number % len(MODELS)],
            "subject": WORDS[number // len(MODELS) % len(WORDS)],
            "target": target,
            "correct": None if is_lost else answer == target,
            "error": "RateLimitError: 429 Too Many Requests" if is_lost else None,
            "messages": messages[: 2 if is_lost else 3],
            "usage": {"prompt_tokens": len(asked) // 4, "completion_tokens": len(reply) // 4},
            "timestamp": datetime.fromtimestamp(1_767_225_600 + number, UTC).isoformat(),
            "duration_s": len(reply) / 100,
        }
        yield json.dumps(record) + "\n"


def write_runs(folder, n_files, n_each):
    folder.mkdir(parents=True)
    records = lines()
    for number in range(n_files):
        with (folder / f"run-{number}.jsonl").open("w") as file:
            file.writelines(islice(records, n_each))


def write_benchmarks(folder, n_benchmarks, n_tasks):
    """One table, of benchmarks that share no task."""
    folder.mkdir(parents=True)
    rows = (f"set{b},{WORDS[n % 7]}-{b}-{n},{MODELS[0]},{n % 2}\n" for b in range(n_benchmarks) for n in range(n_tasks))
    (folder / "results.csv").write_text("benchmark,task_id,model,passed\n" + "".join(rows))


def write_swe_bench(folder, n_runs, n_each):
    """A sweep of one model: a folder of predictions for each run, and their reports side by side."""
    ids = [f"acme__lib-{n}" for n in range(n_each)]
    for run in range(n_runs):
        (folder / f"run-{run}").mkdir(parents=True)
        patches = {name: {"instance_id": name, "model_name_or_path": "m", "model_patch": f"diff {run}"} for name in ids}
        (folder / f"run-{run}" / "preds.json").write_text(json.dumps(patches))
        n_resolved = run % n_each
        report = {"total_instances": n_each, "resolved_ids": ids[:n_resolved], "unresolved_ids": ids[n_resolved:]}
        (folder / f"m.run-{run}.json").write_text(json.dumps(report))


def write_lm_eval(folder, n_runs, n_each):
    """Runs in the shape that lm-evaluation-harness writes with `--log_samples`."""
    drawn = questions()
    for run in range(n_runs):
        stamp, place = f"2026-01-01T{run // 60 % 24:02}-{run % 60:02}-00.{run:06}", folder / f"checkpoint-{run}"
        samples = [
            {
                "doc_id": number % n_each,
                "doc": {"question": asked, "answer": target},
                "target": target,
                "arguments": {"gen_args_0": {"arg_0": asked, "arg_1": {"until": ["\n"]}}},
                "resps": [[f"{reply}. So {answer}."]],
                "filtered_resps": [answer],
                "filter": "none",
                "metrics": ["exact_match"],
                "exact_match": float(answer == target),
            }
            for number, asked, reply, answer, target in islice(drawn, n_each)
        ]
        results = {
            "results": {"quiz": {"exact_match,none": sum(sample["exact_match"] for sample in samples) / n_each}},
            "configs": {"quiz": {"output_type": "generate_until", "metric_list": [{"metric": "exact_match"}]}},
            "model_name": place.name,
        }
        place.mkdir(parents=True)
        (place / f"samples_quiz_{stamp}.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples))
        (place / f"results_{stamp}.json").write_text(json.dumps(results))
