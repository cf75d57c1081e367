-- Which trials stand behind each cause of failure?
-- One row per group, blame and cause. At most `max_trials` trials are listed in all, taken from each row in turn.
-- `n_excluded_by_policy` is in the order of the variable `policies`.
create or replace view failure_sample as
with failures as (
    select
        grp,
        blame,
        cause,
        is_forgeable,
        reward,
        {
            'task_id': task_id,
            'trial_id': trial_id,
            'place': coalesce(nullif(relative_path, ''), parse_filename(path)),
            'rule': rule,
            'evidence': clipped(evidence, 500),
            'error': clipped(nullif(concat_ws(': ', error_type, error_message), ''), 400),
            'is_forgeable': is_forgeable
        } as trial,
        row_number() over (partition by grp, blame, cause order by md5(trial_id)) as turn
    from cohort
    where blame is not null
),

samples as (
    select grp, blame, cause, list(trial order by trial.task_id, trial.trial_id) as trials
    from (select * from failures order by turn, grp, blame, cause limit getvariable('max_trials'))
    group by grp, blame, cause
),

counts as (
    select
        grp,
        blame,
        cause,
        count(*) as n_trials,
        count(*) filter (is_excluded_under(policy_name, blame, is_forgeable, reward)) as n_excluded,
        list_position(getvariable('policies'), policy_name) as policy_place
    from failures, unnest(getvariable('policies')) as policies (policy_name)
    group by grp, blame, cause, policy_name
),

causes as (
    select grp, blame, cause, max(n_trials) as n_trials, list(n_excluded order by policy_place) as n_excluded_by_policy
    from counts
    group by grp, blame, cause
)

select unnest(causes.grp), causes.blame, causes.cause, n_trials, n_excluded_by_policy, trials
from causes
left join samples
    on (samples.grp, samples.blame, samples.cause) is not distinct from (causes.grp, causes.blame, causes.cause)
order by causes.grp, n_trials desc, causes.blame, causes.cause;
