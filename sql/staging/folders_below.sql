-- Which names lead from a folder down to a path? An archive and the folder of its own name inside it are one level.
create or replace macro folders_below(folder, path) as
list_transform(
    [list_prepend(parse_filename(folder), string_split(path_below(folder, path), getvariable('separator')))],
    lambda _names: [
        without_packing(_name)
        for _name, _place in _names
        if _place > 1 and (_name = _names[_place - 1] or _name <> without_packing(_names[_place - 1]))
    ]
)[1];
