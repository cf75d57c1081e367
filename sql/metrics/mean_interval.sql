-- What is the 95% interval of `weighted_rate(total, n_trials)`, on any scale? A struct of `low` and `high`.
-- An aggregate over rows that are one per task. It is a t interval on the standard error clustered by task, and is null
-- with one task. With equal weights, that is the ordinary t interval of the tasks' means.
create or replace macro mean_interval(total, n_trials) as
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
            'n': count(total / nullif(n_trials, 0)),
            'mean': weighted_rate(total, n_trials),
            'weight': sum(task_weight(n_trials)),
            'squared_weights': sum(task_weight(n_trials) ^ 2),
            'products': sum(task_weight(n_trials) ^ 2 * total / nullif(n_trials, 0)),
            'squares': sum((task_weight(n_trials) * total / nullif(n_trials, 0)) ^ 2)
        }]
    ]
][1];
