"""Secrets in logs never reach the store. Every key here is made up."""

import itertools
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsift.formats.text import cut
from evalsift.store.redaction import redact, redact_series
from support import agent_step, write_json, write_trial

BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Hd6Bs1"
LEAKS = [
    f"Incorrect API key provided: sk-proj-{BODY}",
    f"export ANTHROPIC_API_KEY=sk-ant-api03-{BODY}-AA && run",
    f"line one\\nsk-{BODY}",
    f"https://example.com/v1/models?key=AIza{BODY}",
    f"Authorization: Bearer {BODY}",
    f"authorization: Basic {BODY}==",
    f"headers={{'x-api-key': '{BODY}'}}",
    f'{{"api_key": "{BODY}"}}',
    json.dumps(json.dumps({"client_secret": BODY})),
    f"AWS_SECRET_ACCESS_KEY={BODY}/x+y",
    f"docker run -e MODAL_TOKEN_SECRET='{BODY}' image",
    f"agent --api-key {BODY} --model m",
    f"password: {BODY}",
    f"Incorrect API key provided: {BODY}.",
    f"https://example.com/file?sv=1&sig={BODY}",
    f"GITHUB_PAT={BODY} DB_PASS={BODY}",
    f"Cookie: {BODY}",
    *(f'{{"{name}": "{BODY}"}}' for name in ("passWord", "PassPhrase", "ApiKEy")),
    f"git clone https://user:{BODY}@example.com/repo",
    f"ghp_{BODY}",
    f"hf_{BODY}",
    f"eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.{BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f"{BODY}\n{BODY}==\n-----END PRIVATE KEY-----",
]


def redacted(text):
    return redact_series(pl.Series([text])).item()


@pytest.mark.parametrize("text", LEAKS)
def test_a_secret_is_removed(text):
    assert BODY[:12] not in redacted(text)
    assert redacted(text) == pl.select(redact(pl.lit(text))).item()


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=12345678 and input_tokens: 99999999",
        "token = next_token()",
        "pip install scikit-learn && run task-1234567890abcdefghij",
        "Missing OPENAI_API_KEY: set it and try again",
        '{"api_key": "${OPENAI_API_KEY}"}',
        "invalid x-api-key",
        "https://example.com:8080/path",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redacted(text) == text


@given(
    st.dictionaries(
        st.sampled_from(["token", "a", "api_key"]),
        st.lists(st.sampled_from([*LEAKS, '"', "\\", "\n", "token="])).map("".join),
    )
)
def test_redacted_json_is_still_json(value):
    assert json.loads(redacted(json.dumps(value))).keys() == value.keys()


def test_skipping_unsuspicious_text_lets_no_secret_through():
    starts = ["", "?", "&", "--", "--my-", "X_", "\\n", '"']
    names = ["api_key", "api-key", "API_KEY", "APIKEY", "key", "sig", "X-Amz-Signature", "token", "TOKEN", "TOKEN_ID"]
    names += ["Secret", "SECRET", "passwd", "PASSWORD", "PAT", "PASS", "AUTH", "authorization", "Cookie", "token2"]
    names += ["passWord", "PassPhrase", "ApiKEy"]
    joints = ["=", ":", ": ", " = ", " ", '": "', "='", '=\\"', ": Basic ", ":basic ", ": token ", " Bearer "]
    values = [BODY, "onlylettersandnodigits", "7letters", "letters7", "a.b.c.d.e.f.g.h.i.j", "sixsix", "%41%42" * 4]
    texts = pl.Series("text", map("".join, itertools.product(starts, names, joints, values)))
    expected = texts.to_frame().select(redact(pl.col("text"))).to_series()
    assert 0.2 < (expected != texts).mean() < 0.8
    assert redact_series(texts.clone()).to_list() == expected.to_list()


@given(st.integers(0, 900))
def test_a_cut_leaves_no_half_of_a_key(position):
    text = " " * position + f"sk-proj-{BODY}{BODY}" + " " * (900 - position)
    kept = redacted(cut(text, 500))
    assert not any(BODY[start : start + 6] in kept for start in range(len(BODY) - 5))


def test_no_file_of_the_store_or_of_an_export_holds_a_secret(tmp_path, ingest):
    shapeless = "correct-horse-battery"
    agent = {"name": "a", "kwargs": {"api_key": BODY, "extra_headers": {"X-Odd": BODY}}, "env": {"MY_KEY": shapeless}}
    job = tmp_path / "runs" / "job"
    write_json(job / "config.json", {"job_name": "job", "agents": [{"env": {"ODDLY_NAMED": BODY}}]})
    write_trial(
        job,
        error=("AuthenticationError", f"{shapeless} was refused; {LEAKS[0]}", LEAKS[1]),
        steps=[agent_step(leak, leak, message=leak) for leak in LEAKS],
        verifier_output=LEAKS[4],
        config={"agent": agent},
    )
    store = ingest(tmp_path / "runs")
    store.export_tables(tmp_path / "out")
    files = [*store.path.rglob("*.parquet"), *(tmp_path / "out").iterdir()]
    everything = "".join(pl.read_parquet(path).write_json() for path in files)
    everything += store.export_html(tmp_path / "page").read_text()
    assert "was refused" in everything
    assert BODY not in everything and shapeless not in everything
