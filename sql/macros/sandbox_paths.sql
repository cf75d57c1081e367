-- Paths inside a sandbox, for file activity.

-- A sandbox path joined to a directory, without `.`, `..`, and doubled or trailing slashes. It is only text.
-- A path that starts with `/`, `~` or a variable ignores the directory, and a null directory is `.`.
-- A `..` never removes that `~` or variable. `join` in activity/files/actions.py does the same for a script's paths.
create or replace macro tidy_path(directory, path) as
coalesce(
    nullif(
        rtrim(
            list_reduce(
                string_split(if(regexp_matches(path, '^[/~$`]'), path, coalesce(directory, '.') || '/' || path), '/'),
                lambda done, part: case
                    when part in ('', '.') or (part = '..' and done = '/') then done
                    when part = '..' and done <> '' and not regexp_matches(done, '(^|/)\.\./$|^[~$`][^/]*/$')
                        then regexp_replace(done, '[^/]+/$', '')
                    else done || part || '/'
                end,
                if(starts_with(if(regexp_matches(path, '^[/~$`]'), path, coalesce(directory, '.')), '/'), '/', '')
            ),
            '/'
        ),
        ''
    ),
    if(starts_with(if(regexp_matches(path, '^[/~$`]'), path, coalesce(directory, '.')), '/'), '/', '.')
);

-- Is the tidy sandbox path `path` the directory `folder`, or below it? Whole components are compared.
create or replace macro path_contains(folder, path) as
case folder
    when '/' then starts_with(path, '/')
    when '.' then not regexp_matches(path, '^([/~$`]|\.\.(/|$))')
    else starts_with(path || '/', folder || '/') and not starts_with(path, folder || '/..')
end;
