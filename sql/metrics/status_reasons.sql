-- Why does each group have its `status`? One row per group; `reasons` lists all that applies, and is null if nothing does.
create or replace view status_reasons as
select
    grp,
    nullif(concat_ws(
        '; ',
        case when n_results = 0 then 'nothing is scorable' end,
        case when lacks_results and n_not_lost > n_results then
            format('{} of {} trials have no reward and no known cause', n_not_lost - n_results, n_trials)
        end,
        case when is_terminated then 'hit a terminating cause and never recovered' end,
        case when has_many_lost or is_unfinished then
            format('{} of {} trials ({}) ', n_owed, n_due, percent_text(lost_share))
            || concat_ws(
                ' or ',
                case when n_lost > 0 then 'lost' end,
                case when n_unfinished > 0 then 'unfinished' end,
                case when n_owed_missing > 0 then 'planned but not found' end
            )
        end,
        case when scores_many_lost and not has_many_lost then
            format('{} lost trials count as failures', n_lost_but_scored)
        end,
        shortened(conflict_messages, 3, separator := '; '),
        case when is_baseline then 'a scripted baseline' end,
        case when has_many_unknown and not is_baseline and not (lacks_results and n_unknown = n_not_lost - n_results) then
            percent_text(unknown_share) || ' of trials failed for unknown reasons'
        end,
        case when n_not_lost > 0 and n_covered_tasks < n_benchmark_tasks then
            format('covers {} of {} tasks', n_covered_tasks, n_benchmark_tasks)
        end
    ), '') as reasons
from validity;
