-- 95% intervals. Tasks are the sampling unit, since attempts at one task resemble each other.

-- How many standard errors does a two-sided 95% interval reach to each side?
create or replace macro z_95() as 1.959963984540054::double;

-- The same for Student's t on `df` degrees of freedom: from a table up to 4, and then by its series. Null with none.
create or replace macro t_95(df) as
coalesce(
    [12.706205, 4.302653, 3.182446, 2.776445][df],
    round(z_95(), 6) + (2.372272 + (2.822500 + (2.555851 + 1.589535 / df) / df) / df) / nullif(df, 0)
);

-- One end of Wilson's interval: `side` is -1 or 1, and `pull` is z squared over the number of draws.
create or replace macro wilson_end(rate, pull, side) as
(rate + pull / 2 + side * sqrt(pull * (rate * (1 - rate) + pull / 4))) / (1 + pull);

-- Wilson's interval for a rate seen in `n` independent draws. A struct of `low` and `high`.
create or replace macro wilson_interval(rate, n) as
{
    'low': if(rate < 1e-12, 0, wilson_end(rate::double, z_95() ^ 2 / nullif(n, 0), -1)),
    'high': if(rate > 1 - 1e-12, 1, wilson_end(rate::double, z_95() ^ 2 / nullif(n, 0), 1))
};

-- What is each cell's rate, and its interval? One row per `cell` that has a trial.
-- `counts_name` names a table or CTE with one row per `cell` (any value) and task: `n_hits` of `n_trials`, and a `weight`.
-- `by_trial` takes every trial for an independent draw.
create or replace macro rate_intervals(counts_name, by_trial := false) as table
with sums as (
    select
        cell,
        sum(n_trials) as n_attempts,
        weighted_avg(n_hits / n_trials, weight) as rate,
        sum(weight) ^ 2 / nullif(sum(weight ^ 2), 0) as n_tasks,  -- Kish's number of equally weighted tasks
        weighted_avg(n_hits / n_trials, weight ^ 2) as mean,
        weighted_avg((n_hits / n_trials) ^ 2, weight ^ 2) as mean_square
    from query_table(counts_name)
    where n_trials > 0
    group by cell
),

-- Tasks that always pass or always fail are worth one draw each, and the rest more, as they vary less.
-- The variance is taken as if z squared (3.8415) more tasks had been seen, half of them passed and half failed
-- (Agresti and Coull, 1998), so that a few tasks that happen to agree cannot fake precision.
draws as (
    select
        cell,
        rate,
        mean_square - 2 * rate * mean + rate ^ 2 as variance,
        (n_tasks * rate + 3.8415 / 2) * (n_tasks * (1 - rate) + 3.8415 / 2) as padded,
        n_tasks / (1 - n_tasks * (rate * (1 - rate) - variance) * (n_tasks + 3.8415) / padded) as n_task_draws,
        if(by_trial, n_attempts, least(n_attempts, n_task_draws)) as n_draws
    from sums
)

select cell, rate, ci.low as ci_low, ci.high as ci_high, n_draws
from (select cell, rate, n_draws, wilson_interval(rate, n_draws) as ci from draws);

-- How far does the interval of a weighted mean over tasks reach to each side, on any scale? Null with one task.
-- An aggregate over rows that are one per task; a task that does not count has weight 0. It is a t interval on the
-- standard error clustered by task. With equal weights, it is the ordinary t interval.
create or replace macro mean_margin(task_mean, weight) as
t_95(count(task_mean) - 1) / sum(weight) * sqrt(count(task_mean) / nullif(count(task_mean) - 1, 0) * abs(
    sum((weight * task_mean) ^ 2)
    - 2 * weighted_avg(task_mean, weight) * sum(weight ^ 2 * task_mean)
    + weighted_avg(task_mean, weight) ^ 2 * sum(weight ^ 2)
));

-- An end of such an interval, kept within 0 to 1 if the rewards are.
create or replace macro on_scale(bound, is_unit) as
if(is_unit and bound is not null, least(greatest(bound, 0), 1), bound);

-- Which tasks does `--cluster` put together? One row per selected task, and none without that option.
-- A task that has no value is a cluster of its own.
create or replace macro task_clusters() as table
select benchmark, task_id, if(max(cluster) = '', hash(benchmark, task_id), hash(max(cluster))) as cluster
from query_table('selected')
where cluster is not null
group by benchmark, task_id;

-- How far does `mean_margin` reach with clusters as the sampling unit? One row per `cell` in which tasks share one.
-- `counts_name` is as for `rate_intervals`, with `benchmark` and `task_id`. With a single cluster there is no telling.
create or replace macro cluster_margins(counts_name) as table
select cell, count(*) as n_clusters, coalesce(mean_margin(mean, weight), 'infinity') as margin
from (
    select cell, count(*) as n_tasks, weighted_avg(n_hits / n_trials, task.weight) as mean, sum(task.weight) as weight
    from query_table(counts_name) as task
    inner join task_clusters() using (benchmark, task_id)
    where n_trials > 0
    group by cell, cluster
)
group by cell
having max(n_tasks) > 1;

-- `rate_intervals` under `--cluster`, which can only widen them. The draws are as many as would give the clusters'
-- margin (Korn and Graubard, 1998), or where every trial agrees, one for each cluster.
create or replace macro task_intervals(counts_name, by_trial := false) as table
with draws as (
    select
        cell,
        rate,
        n_draws as n_task_draws,
        if(rate * (1 - rate) < 1e-12, n_clusters, rate * (1 - rate) * (z_95() / margin) ^ 2) as n_cluster_draws
    from rate_intervals(counts_name, by_trial)
    left join cluster_margins(counts_name) using (cell)
)

select cell, rate, ci.low as ci_low, ci.high as ci_high
from (select cell, rate, wilson_interval(rate, least(n_task_draws, n_cluster_draws)) as ci from draws);

-- How far does the interval of a weighted sum of independent estimates reach to one side? An aggregate over them.
-- `bound` is that end of each one's own interval (MOVER: Zou and Donner, 2008).
create or replace macro summed_margin(share, estimate, bound) as sqrt(sum((share * (estimate - bound)) ^ 2));

-- What true gap would a 5% test find four times in five, given the 95% interval of that gap?
-- 0.841621 is the normal quantile of four in five, and z is given to as many places.
-- No gap between rates is over 1; one between rewards has no `largest`.
create or replace macro detectable_gap(width, largest := 1) as
case when width is not null then least((1 + 0.841621 / round(z_95(), 6)) * width / 2, largest) end;
