-- What the user wants a benchmark, system, agent, model or task to be called. `aliases` is JSON, keyed by `kind:name`.
create or replace macro aliased(aliases, kind, name) as
if(aliases = '{}', name, coalesce((aliases::json::map(varchar, varchar))[kind || ':' || name], name));

-- What is left of a path below a folder: empty if they are the same, and null if it is not below it.
create or replace macro path_below(folder, path) as
case
    when path = folder then ''
    when starts_with(path, rtrim(folder, '/\')) and path[length(rtrim(folder, '/\')) + 1] in ('/', '\')
        then path[length(rtrim(folder, '/\')) + 2:]
end;

create or replace macro unpacked_name(name) as
regexp_replace(name, '(.)\.(zip|ZIP|tar|tgz|tzst|txz|tbz2|tar\.(gz|zst|xz|bz2))$', '\1');

-- The names along a list of folders, after the first. An archive and the folder of its name inside it are one level.
create or replace macro levels_after_first(names) as
[
    unpacked_name(_name)
    for _name, _place in names
    if _place > 1 and (_name = names[_place - 1] or _name <> unpacked_name(names[_place - 1]))
];

-- Ids such as 7 or sample_7 recur in unrelated benchmarks, and prove nothing.
create or replace macro is_numbered(task) as
regexp_full_match(task, '(?i)(task|sample|q|id|item|test|problem)?[-_ /]?\d+');

-- A run's id, made unique if a different run among the rows at hand has it too.
create or replace macro own_run_id(run_id, fingerprint) as
case
    when min(fingerprint) over (partition by run_id) <> max(fingerprint) over (partition by run_id)
        then concat_ws('#', run_id, fingerprint)
    else run_id
end;

-- The name of a file or folder without what only tells one run, part or copy of it from the next.
create or replace macro without_counters(name) as
trim(
    regexp_replace(
        regexp_replace(name, '(?i)[-_ ]?20\d\d-?\d\d-?\d\d([T_ -][\d:.-]+)?', '', 'g'),
        '(?i)^\d+$|[-_ ]\(?0*\d\)?$'
        || '|(^|[-_. ])((seed|run|rep|trial|attempt|epoch|part|shard|batch|chunk|results?|v)[-_ ]?\d+|rerun|retry)',
        '',
        'g'
    ),
    '-_. '
);

-- The last name of a path, and then its folders from the nearest outwards.
create or replace macro names_outwards(path) as
list_reverse(regexp_split_to_array(path, '[/\\]'));

-- A path without its extension, or the number that a download adds. A frame is stored under a digest, which is no name.
create or replace macro without_extension(path) as
regexp_replace(regexp_replace(path, '( \(\d+\))?\.\w+(\.(gz|zst|xz|bz2))?$', ''), 'frame-[0-9a-f]{12}$', 'unnamed');

-- The keys and values of a trial's `settings` or `limits`.
create or replace macro json_entries(document) as
coalesce(map_entries(from_json(if(json_valid(document), document, null), '"map(varchar, varchar)"')), []);

-- Does this setting set how hard the model thinks, or how it samples?
create or replace macro is_effort_or_sampling(key) as
regexp_matches(key, '(?i)effort|thinking|reasoning|verbosity|temperature|top_?[pk]$');

-- Does this limit bound what the agent may do? Time and memory do not: a rerun of lost trials often gets more of them.
create or replace macro is_budget(key) as
regexp_matches(key, '(?i)step|turn|message|token|cost|iteration|episode');

-- Does this setting only say where, when or how fast a run went, and so leave the agent as it is?
create or replace macro is_plumbing(key) as
regexp_matches(
    lower(key),
    '(^|[._-])(' || concat_ws(
        '|',
        'seeds?|uuid|tags?|notes?|date|timestamp|(run|job|session|trial|task|instance|project|experiment)_(id|name)s?',
        'url|uri|api_base|api_version|host|port|endpoint|proxy|headers?|region|(api|access|secret)_key|auth',
        'service_tier|cost_per_\w+|rate_limit|rpm|tpm|backoff|poll|wandb|telemetry|progress|quiet',
        'parallelism|max_parallel|n_jobs|procs?|processes',
        'retry|retries|timeout|concurrent|concurrency|connections|workers?|threads?|batch|device|gpus?|parallel_size',
        'logs?|logging|verbose|debug|trace|cache|caching|stream|shards?|num_(examples|rollouts|trials|repeats)',
        '(work|working|out|output|tmp|temp|save|results?|trials?|jobs?|binary|trajectory)_?(dir|folder|path|file)|cwd'
    ) || ')([._-]|$)'
)
or (starts_with(key, 'environment.') and not is_effort_or_sampling(key));

-- A setting's value as it is compared, and shown in a name: 0 is 0.0, and a prompt or a path is a short digest.
create or replace macro comparable_setting(key, value) as
case
    when regexp_full_match(value, '-?\d+\.0*') then split_part(value, '.', 1)
    when ends_with(key, 'import_path') then regexp_extract(value, '[^.]*$')
    when length(value) > 32 or regexp_matches(value, '^[/~]|[\n\\]') then '#' || md5(value)[:6]
    else value
end;

-- What do all spellings of one well-known model share? Null for any other name, which is taken as it stands.
-- Case and separators go, but not the point in a size such as 1.7b. So does the gateway in front of a closed model,
-- whereas that in front of an open one may name whoever tuned it. Claude's size and version come in either order, and
-- its date follows `@`.
create or replace macro bare_model(model) as
regexp_replace(lower(model), '^.*[/.]((?:claude|gemini)[-_ ]|gpt[-_ ]?[3-9])', '\1');

create or replace macro model_key(bare) as
case
    when regexp_full_match(bare, 'claude([-_ ](opus|sonnet|haiku|\d([-._]\d)?)){2}([-@]20\d{6})?(-v\d:0)?') then concat_ws(
        ' ',
        'claude',
        regexp_extract(replace(bare, '_', '-'), '\d([-.]\d\b)?').replace('-', '.').regexp_replace('\.0', ''),
        regexp_extract(bare, 'opus|sonnet|haiku') || '@' || regexp_extract(bare, '20\d{6}')
    )
    when regexp_matches(bare, '^(claude|gpt|o\d|gemini|gemma|grok|glm|kimi|minimax|qwen|deepseek|llama|mistral)')
        then array_to_string(regexp_extract_all(bare, '\d+\.\d+[bm]\b|\d+|\pL+|[-_. ]{2,}|[^-_. ]'), ' ')
end;
