-- What is the 95% interval of a weighted mean over tasks, on any scale? A struct of `low` and `high`.
-- An aggregate over rows that are one per task; a task that does not count has weight 0. It is a t interval on the
-- standard error clustered by task, and is null with one task. With equal weights, it is the ordinary t interval.
create or replace macro mean_interval(task_mean, weight) as
[
    {'low': _fit.mean - _fit.margin, 'high': _fit.mean + _fit.margin}
    for _fit in [
        {
            'mean': _sums.mean,
            'margin': t_95(_sums.n - 1) / _sums.weight * sqrt(_sums.n / nullif(_sums.n - 1, 0) * abs(
                _sums.squares - 2 * _sums.mean * _sums.products + _sums.mean ^ 2 * _sums.squared_weights
            ))
        }
        for _sums in [{
            'n': count(task_mean),
            'mean': weighted_avg(task_mean, weight),
            'weight': sum(weight),
            'squared_weights': sum((weight) ^ 2),
            'products': sum((weight) ^ 2 * (task_mean)),
            'squares': sum(((weight) * (task_mean)) ^ 2)
        }]
    ]
][1];
