-- How many independent draws are these tasks worth? An aggregate over rows that are one per task.
-- `rate` is the task's own rate, from 0 to 1, and `weight` its weight; a task that does not count has weight 0.
-- Tasks that always pass or always fail are worth one draw each, and the rest more, as they vary less.
-- The variance is taken as if z squared more tasks had been seen, half of them passed and half failed
-- (Agresti and Coull, 1998), so that a few tasks that happen to agree cannot fake precision.
create or replace macro effective_draws(rate, weight) as
[
    _spread.n / (1 - _spread.n * (_spread.p * (1 - _spread.p) - _spread.variance) * (_spread.n + _spread.z2) / (
        (_spread.n * _spread.p + _spread.z2 / 2) * (_spread.n * (1 - _spread.p) + _spread.z2 / 2)
    ))
    for _spread in [
        {
            'p': _sums.p, 'n': _sums.n, 'z2': round(z_95() ^ 2, 4),
            'variance': _sums.square - 2 * _sums.p * _sums.mean + _sums.p ^ 2
        }
        for _sums in [{
            'p': weighted_avg(rate, weight),
            'n': sum(weight) ^ 2 / nullif(sum((weight) ^ 2), 0),  -- Kish's number of equally weighted tasks
            'mean': weighted_avg(rate, (weight) ^ 2),
            'square': weighted_avg((rate) ^ 2, (weight) ^ 2)
        }]
    ]
][1];
