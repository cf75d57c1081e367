-- How many standard errors does a two-sided 95% interval reach, on `df` degrees of freedom? Null with none.
-- This is Student's t: from a table up to 4, and then by its series about the normal quantile.
create or replace macro t_95(df) as
coalesce(
    [12.706205, 4.302653, 3.182446, 2.776445][df],
    round(z_95(), 6) + (2.372272 + (2.822500 + (2.555851 + 1.589535 / df) / df) / df) / nullif(df, 0)
);
