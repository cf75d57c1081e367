"""The reader that the docs show, registered as they say and run by the real command."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from support import REPOSITORY

pytestmark = pytest.mark.slow


def test_the_documented_reader_works_through_its_entry_point(tmp_path):
    page = (REPOSITORY / "docs" / "writing-a-reader.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    project = tomllib.loads(blocks["toml"])["project"]
    ((group, entries),) = project["entry-points"].items()
    ((name, target),) = entries.items()

    site = tmp_path / "site"  # what an installer would write
    distribution = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    distribution.mkdir(parents=True)
    (distribution / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    (site / f"{target.partition(':')[0]}.py").write_text(blocks["python"])
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "first.quiz").write_text(blocks["json"])
    (tmp_path / "logs" / "copy.quiz").write_text(blocks["json"] + '{"task": "cut')

    def run(*arguments):
        command = [sys.executable, "-m", "evalsift", *arguments, "--store", "store"]
        paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    summary = run("ingest", "logs", "--workers", "2").stderr
    assert "3 quiz trials" in summary
    assert "line 5" in summary
    found = run("sql", "select source, task_id, cause, input_tokens from trials order by task_id", "--format", "json")
    assert [list(row.values()) for row in json.loads(found.stdout)] == [
        ["quiz", "add", None, 120],
        ["quiz", "divide", "wrong_answer", None],
        ["quiz", "multiply", "rate_limit", None],
    ]
