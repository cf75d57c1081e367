-- Text as one word of a POSIX shell command, quoted if it needs to be.
create or replace macro shell_word(word) as
case
    when regexp_full_match(word, '[\w/][\w/.@+=:,-]*') then word
    else chr(39) || replace(word, chr(39), chr(39) || '"' || chr(39) || '"' || chr(39)) || chr(39)
end;
