-- Which of the selected trials does each policy leave out?
-- One row per policy that leaves out any. `digest` is equal for policies that leave out the same trials.
select policy, count(*) as n_excluded, bit_xor(hash(copy_id)) as digest
from selected, unnest($policies) as policies (policy)
where is_counted and is_excluded_under(policy, blame, is_forgeable, reward)
group by policy
