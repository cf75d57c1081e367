"""What happened in each trial, as columns that rules can test."""

import polars as pl

from evalsift.store.snapshot import Snapshot


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    counts = pl.col("output_tokens", "n_model_calls", "n_tool_calls")
    has_reply = pl.when(pl.any_horizontal(counts > 0)).then(True).when(n_model_calls=0).then(False)
    return {"observations": snapshot.derived("resolved").select("copy_id", has_reply=has_reply, is_in_outage=False)}
