-- What is the 95% interval of the mean of these per-task differences? An aggregate; a struct of `low`, `high` and `se`.
-- Two more tasks are imagined, one up and one down (Bonett and Price, 2012), so that a few that agree cannot fake
-- precision. The multiplier is Student's t on n - 1 degrees of freedom.
create or replace macro difference_interval(difference) as
[
    {
        'low': case when _fit.df = 0 then -1 when _fit.df > 0 then greatest(_fit.mean - _fit.t * _fit.se, -1) end,
        'high': case when _fit.df = 0 then 1 when _fit.df > 0 then least(_fit.mean + _fit.t * _fit.se, 1) end,
        'se': _fit.se
    }
    for _fit in [
        {
            'df': _sums.df,
            'mean': _sums.total / _sums.n,
            'se': sqrt(((_sums.squares + 2) / _sums.n - (_sums.total / _sums.n) ^ 2) / _sums.n),
            't': t_95(_sums.df)
        }
        for _sums in [{
            'df': count(difference) - 1,
            'n': count(difference) + 2,
            'total': sum(difference),
            'squares': sum((difference) ^ 2)
        }]
    ]
][1];
