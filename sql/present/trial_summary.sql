-- Which trials do the figures rest on, and what kinds of data do they have?
-- One row for them all, and then one per benchmark, the largest first.
-- The fingerprint covers each counted trial's id and result, whatever the order of ingestion, and
-- `results_fingerprint` what was made of them.
select
    benchmark,
    md5(bit_xor(md5_number(to_json((trial_id, task_id, reward, error_type, input_tokens, output_tokens))::varchar))::varchar)
        as fingerprint,
    md5(bit_xor(md5_number(concat_ws('|', trial_id, benchmark, system, is_success, blame, cause, is_doubtful, label, tier,
        round(cost_usd, 9))))::varchar) as results_fingerprint,
    count(*) as n_trials,
    count(distinct run_id) as n_runs,
    count(distinct (benchmark, task_id)) as n_tasks,
    count(distinct system) as n_systems,
    list_sort(list(distinct benchmark)) as benchmarks,
    list_sort(list(distinct source)) as formats,
    count(*) filter (is_success) as n_passed,
    count(blame) as n_failures,
    count(*) filter (evidence_level = 'none') as n_unchecked,
    count(*) filter (decided_by in ('override', 'reassignment')) as n_decided_by_user,
    count(*) filter (decided_by = 'judge') as n_judged,
    count(*) filter (decided_by = 'judge' and is_lost) as n_excused_by_judge,
    list_sort(list(distinct replace(rule, 'judge: ', '')) filter (decided_by = 'judge')) as judges,
    count(*) filter (is_doubtful) as n_doubtful,
    count(*) filter (pass_override = 'void') as n_voided,
    count(*) filter (pass_override = 'clear') as n_cleared,
    count(*) filter (blame = 'unknown') as n_unknown,
    count(*) filter (is_lost) as n_lost,
    count(*) filter (list_contains(flags, 'answer_matches_expected')) as n_matching_expected,
    n_trials > 0 as has_trials,
    n_failures > 0 as has_failures,
    count(*) filter (is_lost or cause = 'no_model_response') > 0 as has_losses,
    count(*) filter (is_lost or reward is null) > 0 as has_exclusions,
    n_doubtful > 0 as has_doubtful_passes,
    n_systems > 1 or n_runs > 1 as has_rivals,
    count(label) > 0 as has_labels,
    count(tier) > 0 as has_tiers,
    has_labels or has_tiers as has_attributes,
    has_labels and count(ending) > 0 as has_endings,
    count(distinct (system, benchmark, task_id)) < n_trials as has_repeats,
    count(*) filter (is_success and n_tool_calls > 0) > 0 as has_tool_calls,
    count(input_tokens) > 0 as has_tokens,
    count(cost_usd) > 0 as has_costs,
    has_tokens or has_costs as has_usage
from selected
where is_counted
group by rollup (benchmark)
order by grouping(benchmark) desc, n_trials desc, benchmark
