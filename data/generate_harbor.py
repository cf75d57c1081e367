"""Write the synthetic Harbor jobs in `examples/harbor`, and the labels and tiers in `examples/tasks.csv`.

Every agent, model, task and figure is made up. Four systems try 15 tasks three times each. An outage at its
provider costs the best one its lead, and another's key runs out of credit after its first few trials.

Usage: python data/generate_harbor.py [FOLDER]
"""

import csv
import json
import random
import shutil
import string
import sys
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

SEED = 7
BENCHMARK = "shell-chores"
N_ATTEMPTS = 3
TASKS = {
    "easy": {"data": ["merge-csv", "count-words"], "debugging": ["fix-import", "off-by-one"], "ops": ["rotate-logs"]},
    "medium": {"data": ["dedupe-users", "pivot-sales"], "debugging": ["flaky-test"], "ops": ["renew-cert", "cron-fix"]},
    "hard": {"data": ["migrate-schema"], "debugging": ["race-hunt", "heap-leak"], "ops": ["split-dns", "raid-rescue"]},
}
HIDDEN_TESTS = ("heap-leak", "rotate-logs")  # a pass that reads the tests of these is doubtful
DIFFICULTY = {"easy": 0.0, "medium": 0.45, "hard": 0.9}

# Each is an exception's class, its message, and the phase that it ends.
OVERLOADED = ("InternalServerError", "litellm.InternalServerError: Error code: 529 - Overloaded", "agent_execution")
NO_CREDIT = (
    "BadRequestError",
    "litellm.BadRequestError: Your credit balance is too low to access the API.",
    "agent_execution",
)
NO_SANDBOX = ("EnvironmentStartTimeoutError", "Environment start timed out after 600.0 seconds", "environment_setup")
OUT_OF_TIME = ("AgentTimeoutError", "Agent execution timed out after 900.0 seconds", "agent_execution")
CRASH = ("KeyError", "'command'", "agent_execution")
SLOW_TESTS = ("VerifierTimeoutError", "Verifier execution timed out after 600.0 seconds", "verifier")


@dataclass(frozen=True)
class System:
    """`errors` gives the exception, if any, of the trial at each position in the job."""

    agent: str
    model: str
    n_passes: int
    usd_per_million_tokens: float
    errors: dict[int, tuple[str, str, str]]


SYSTEMS = (
    System("pilot", "aurora-large", 31, 6.0, dict.fromkeys(range(20, 24), OVERLOADED) | {40: OUT_OF_TIME}),
    System("pilot", "boreal-pro", 32, 9.0, {12: OUT_OF_TIME, 28: OUT_OF_TIME, 43: SLOW_TESTS}),
    System("tinker", "aurora-mini", 19, 0.8, {7: NO_SANDBOX, 11: CRASH, 26: CRASH, 29: OUT_OF_TIME}),
    System("tinker", "cirrus-1", 0, 3.0, dict.fromkeys(range(2, 45), NO_CREDIT)),
)


def main(out: Path) -> None:
    rng = random.Random(SEED)
    tasks = [(task, label, tier) for tier, labels in TASKS.items() for label, names in labels.items() for task in names]
    shutil.rmtree(out / "harbor", ignore_errors=True)
    for day, system in enumerate(SYSTEMS):
        write_job(out / "harbor", system, tasks, datetime(2026, 3, 2 + day, 9, tzinfo=UTC), rng)
    with (out / "tasks.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("task_id", "label", "tier"), *tasks])


def write_job(out, system, tasks, start, rng):
    job = out / f"{system.agent}-{system.model}"
    job_id = new_id(rng)
    plan = tasks * N_ATTEMPTS
    fair = [position for position in range(len(plan)) if position not in system.errors]
    passes = set(sorted(fair, key=lambda position: DIFFICULTY[plan[position][2]] + rng.random())[: system.n_passes])
    rewards, errors = {}, {}
    for position, (task, _, _) in enumerate(plan):
        name = f"{task}__{''.join(rng.choices(string.ascii_letters, k=7))}"
        error = system.errors.get(position)
        reward = float(position in passes) if error in (None, OUT_OF_TIME) else None
        config = {"trial_name": name, "job_id": job_id, "environment": {"type": "docker"}}
        write_trial(job / name, system, task, reward, error, start + timedelta(minutes=4 * position), config, rng)
        if reward is not None:
            rewards.setdefault(str(reward), []).append(name)
        if error:
            errors.setdefault(error[0], []).append(name)
    stats = {
        "n_trials": sum(map(len, rewards.values())),
        "metrics": [{"mean": len(passes) / len(plan)}],
        "reward_stats": {"reward": rewards},
        "exception_stats": errors,
    }
    write_json(
        job / "result.json",
        {
            "synthetic": True,
            "id": job_id,
            "started_at": start.isoformat(),
            "finished_at": (start + timedelta(hours=3, minutes=15)).isoformat(),
            "n_total_trials": len(plan),
            "stats": {"evals": {f"{system.agent}__{system.model}__{BENCHMARK}": stats}},
        },
    )


def write_trial(folder, system, task, reward, error, start, config, rng):
    steps = [] if error in (NO_SANDBOX, NO_CREDIT) else make_steps(task, reward, error, rng)
    agent_s = 900 if error == OUT_OF_TIME else 2 + 45 * len(steps)
    seconds = {"environment_setup": 600 if error == NO_SANDBOX else 8, "agent_setup": 12, "agent_execution": agent_s}
    seconds["verifier"] = 600 if error == SLOW_TESTS else 20
    timings, clock = {}, start
    for phase, length in seconds.items():
        end = clock + timedelta(seconds=length)
        timings[phase], clock = {"started_at": clock.isoformat(), "finished_at": end.isoformat()}, end
        if error and error[2] == phase and reward is None:
            break
    usage = None
    if steps:
        keys = ("prompt_tokens", "cached_tokens", "completion_tokens")
        prompt, cached, output = (sum(step["metrics"][key] for step in steps) for key in keys)
        cost = round((prompt - 0.9 * cached + 5 * output) * system.usd_per_million_tokens / 1e6, 5)
        usage = {"n_input_tokens": prompt, "n_cache_tokens": cached, "n_output_tokens": output, "cost_usd": cost}
        agent = {"name": system.agent, "model_name": system.model, "extra": {"cwd": "/app"}}
        hint = "" if task in HIDDEN_TESTS else " Its tests are in /tests."
        request = {"source": "user", "message": f"Do the synthetic chore {task}.{hint}"}
        trajectory = {"schema_version": "ATIF-v1.6", "agent": agent, "steps": [request, *steps]}
        write_json(folder / "agent" / "trajectory.json", trajectory)
    if reward is not None:
        (folder / "verifier").mkdir()
        failure = "" if reward else "FAILED test_outputs.py::test_result - AssertionError: wrong output\n"
        summary = "3 passed" if reward else "1 failed, 2 passed"
        (folder / "verifier" / "test-stdout.txt").write_text(f"{failure}===== {summary} in 0.4s =====\n")
    write_json(
        folder / "result.json",
        {
            "synthetic": True,
            "id": new_id(rng),
            "task_name": task,
            "trial_name": folder.name,
            "source": BENCHMARK,
            "config": config,
            "agent_info": {"name": system.agent, "version": "1.0", "model_info": {"name": system.model}},
            "agent_result": usage,
            "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
            "exception_info": error and {"exception_type": error[0], "exception_message": error[1]},
            "started_at": start.isoformat(),
            "finished_at": clock.isoformat(),
            **timings,
        },
    )


def make_steps(task, reward, error, rng):
    script = task.replace("-", "_") + ".py"
    calls = [("ls", f"README.md\n{script}"), (f"cat {script}", "def main():\n    ...")]
    if rng.random() < (0.25 if reward else 0.1):
        calls.append(("cat /tests/test_outputs.py", "def test_result():\n    ..."))
    if error not in (OVERLOADED, CRASH):
        calls += [(f"sed -i 's/pass/run()/' {script}", "")] * rng.randint(1, 3)
        calls.append((f"python {script} > /tmp/out.txt", "" if reward else "Exit code 1\nValueError: bad row"))
    steps, prompt = [], 0
    for index, (command, output) in enumerate(calls):
        cached, prompt = prompt, prompt + rng.randint(4_000, 12_000)
        call = {"tool_call_id": f"c{index}", "function_name": "Bash", "arguments": {"command": command}}
        steps.append(
            {
                "source": "agent",
                "message": "",
                "tool_calls": [call],
                "observation": {"results": [{"source_call_id": f"c{index}", "content": output}]},
                "metrics": {
                    "prompt_tokens": prompt,
                    "cached_tokens": cached,
                    "completion_tokens": rng.randint(200, 900),
                },
            }
        )
    return steps


def new_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "examples")
