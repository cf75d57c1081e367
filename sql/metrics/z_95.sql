-- How many standard errors does a two-sided 95% interval reach to each side?
create or replace macro z_95() as 1.959963984540054::double;
