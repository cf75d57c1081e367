-- Which commands name a watched directory? One row per copy of a trial and operation.
select copy_id, operation, max(position) as last_position
from derived_file_actions
where
    source in ('exec', 'keystrokes', 'code')
    and (regexp_matches(command, $watch_pattern) or (kind = 'unparsed' and regexp_matches(content, $watch_pattern)))
group by copy_id, operation
