-- What true gap would a 5% test find four times in five, given the 95% interval of that gap?
-- 0.841621 is the normal quantile of four in five, and z is given to as many places.
-- No gap between rates is over 1; one between rewards has no `largest`.
create or replace macro detectable_gap(width, largest := 1) as
case when width is not null then least((1 + 0.841621 / round(z_95(), 6)) * width / 2, largest) end;
