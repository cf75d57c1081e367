-- What does a trial add to a mean reward? Its reward, with none as 0, or with no pass mark as `metric_value` has it.
create or replace macro averaged_reward(has_pass_mark, reward, metric_value) as
if(has_pass_mark, coalesce(reward, 0), metric_value);
