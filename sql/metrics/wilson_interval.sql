-- What is Wilson's 95% interval for a rate seen in `n` independent draws? A struct of `low` and `high`.
-- The one-item list names the inputs, so that an aggregate passed in is expanded only once.
create or replace macro wilson_interval(rate, n) as
[
    {
        'low': case when _seen.p < 1e-12 then 0 else
            (_seen.p + _seen.pull / 2 - sqrt(_seen.pull * (_seen.p * (1 - _seen.p) + _seen.pull / 4)))
            / (1 + _seen.pull)
        end,
        'high': case when _seen.p > 1 - 1e-12 then 1 else
            (_seen.p + _seen.pull / 2 + sqrt(_seen.pull * (_seen.p * (1 - _seen.p) + _seen.pull / 4)))
            / (1 + _seen.pull)
        end
    }
    for _seen in [{'p': (rate)::double, 'pull': z_95() ^ 2 / nullif(n, 0)}]
][1];
