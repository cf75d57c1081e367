-- What true gap would a 5% test find four times in five, given the 95% interval of that gap?
-- 0.841621 is the normal quantile of four in five.
create or replace macro detectable_gap(width) as
case when width is not null then least((1 + 0.841621 / z_95()) * width / 2, 1) end;
