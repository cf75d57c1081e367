-- What is the unbiased pass@k of a task that passed `n_passed` of `n` attempts? Null if there were fewer than k.
create or replace macro any_of_k(n, n_passed, k) as
case when n_passed is not null and n >= k then
    1 - list_product([greatest(n - n_passed - _drawn, 0) / (n - _drawn) for _drawn in range(least(k, n)::bigint)])
end;
