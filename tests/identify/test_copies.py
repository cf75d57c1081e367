"""Which stored trials count: copies, strangers that share an id, and trials that were never meant to be scored."""

import evalsift


def test_a_trial_never_meant_to_be_scored_is_no_failure_and_is_not_owed(tmp_path):
    rows = ["system,task,reward,status", "a,t1,1,", "a,t2,0,", "a,t3,,not_scored", "a,t1,,not_scored"]
    (tmp_path / "trials.csv").write_text("\n".join(rows), encoding="utf-8")
    store = evalsift.ingest(tmp_path / "trials.csv", tmp_path / "store")
    assert store.sql("select reason from uncounted_trials")["reason"].to_list() == ["not_scored"] * 2
    assert store.report("leaderboard").select("success_rate", "n_tasks", "status").row(0) == (0.5, 2, "valid")
    assert store.report("exclusions").select("n_found", "n_not_scored", "n_tasks_lost").row(0) == (2, 2, 0)
    assert store.report("denominators")["n_planned"].item() == 2
    assert store.report("rerun").is_empty()
    assert store.report("waste").is_empty()
