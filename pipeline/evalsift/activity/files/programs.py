"""What one simple command does to files, going by its program. Most programs are only an entry in `programs.toml`."""

import re
from collections.abc import Callable, Sequence

from evalsift.activity.files import patches
from evalsift.activity.files.commands import Word
from evalsift.activity.files.effects import Call, Effect, Effects, Run, by_table, guessed, operands_of_unknown
from evalsift.activity.files.options import Arguments, Syntax, parse, syntaxes

UNKNOWN_FILE = Word("{}", False)
"""What `xargs` adds to a command."""

_HERE = Word(".")
_UNKNOWN_PROGRAM = Syntax()
_VERSION_SUFFIX = re.compile(r"(?<=[a-z+])-?[0-9][0-9.]*$")
_TOOLCHAIN = re.compile(r".*-(gcc|g\+\+|cc|ld|as|objdump|readelf|nm|strings)$")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_REMOTE = re.compile(r"[\w.@-]+:")
_AWK_USES_FILES = re.compile(r'system ?\(|getline[\w ]{0,40}<|\bprintf?\b[^;{}>]{0,200}>>? *(?:"(?!/dev/)|[a-zA-Z_(])')
_SED_USES_FILES = re.compile(r"(?:^|[;/0-9$])[wrWR] +([\w./-]+)$", re.MULTILINE)
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_GIT_OPTIONS = Syntax(values=("-C", "-c", "--git-dir", "--work-tree"))
_GIT_VALUES = Syntax(values=("-m", "-b", "-B", "-n", "-S", "-G", "-L", "-p", "--message", "--source", "--depth"))
_GIT_REWRITES = {"am", "checkout", "cherry-pick", "clean", "clone", "merge", "pull", "rebase", "reset", "restore"}
_GIT_REWRITES |= {"revert", "stash", "submodule", "switch", "worktree", "bisect", "filter-branch"}


def program_name(word: str) -> str:
    """The name under which a program is known: `/usr/bin/python3.11` is `python`, and `mips-linux-gcc-11` is `gcc`."""
    name = word.rpartition("/")[2]
    if name in syntaxes("program") or len(name) > 100:
        return name
    family = _TOOLCHAIN.sub(r"\1", _VERSION_SUFFIX.sub("", name))
    return family if family in syntaxes("program") else name


def effects(name: str, words: Sequence[Word], stdin: str | None, has_stdin: bool, is_own: bool) -> Effects:
    """What the program `name` does, given the words after it. `is_own`: it is a file of the task's, not installed."""
    if (syntax := syntaxes("wrapper").get(name)) is not None:
        return _wrapper(Call(name, words, syntax, stdin, has_stdin))
    if len(words) == 1 and words[0].text in ("--help", "--version"):
        return iter(())
    syntax = syntaxes("program").get(name, _UNKNOWN_PROGRAM)
    call = Call(name, words, syntax, stdin, has_stdin)
    if name in _HANDLERS:
        return _HANDLERS[name](call)
    return _unknown(call, is_own or not name.islower()) if syntax is _UNKNOWN_PROGRAM else _tabled(call)


def _tabled(call: Call) -> Effects:
    if call.syntax.operands[0] != "none":
        yield from by_table(call, call.parsed())


def _pytest(call: Call) -> Effects:
    arguments = call.parsed()
    yield from guessed(arguments.operands, must_look_like_path=False) or [Effect("other")]
    yield from (Effect("write", word) for word in arguments.values_of(*call.syntax.writes))


def _unknown(call: Call, must_look_like_path: bool) -> Effects:
    yield from operands_of_unknown(call.words, must_look_like_path=must_look_like_path) or [Effect("other")]
    if call.stdin:
        yield Effect("unparsed", content=call.stdin)


def _wrapper(call: Call) -> Effects:
    arguments = call.parsed(stop_at_operand=True)
    words = arguments.operands[len(call.syntax.operands) :]
    if call.name == "xargs":
        yield from (Effect("read", word) for word in arguments.values_of("-a", "--arg-file"))
        marks = [word.text for word in arguments.values_of("-I") if word.text] or ["{}"] * arguments.has("-i")
        filled = [Word(w.text.replace(marks[0], "{}"), False) if marks and marks[0] in w.text else w for w in words]
        if words:
            yield Run(filled if marks else [*words, UNKNOWN_FILE], is_exact=False)
    elif call.name == "watch" and len(words) == 1:
        yield Run(words[0].text, is_exact=False)
    elif words and not (call.name == "command" and arguments.has("-v", "-V")):
        directories = arguments.values_of("--chdir", "-C" if call.name == "env" else "-D")
        yield Run(words, directories[0] if directories else None)


def _shell(call: Call) -> Effects:
    arguments = call.parsed(stop_at_operand=True)
    operands = [word for word in arguments.operands if word.text != "-"]
    if arguments.has("-c") and operands:
        yield Run(operands[0].text)
    elif operands and not arguments.has("-s"):
        yield Effect("other", operands[0])
        yield from operands_of_unknown(operands[1:], must_look_like_path=True)
    elif call.stdin is not None:
        yield Run(call.stdin)
    elif call.has_stdin:
        yield Effect("unparsed")


def _su(call: Call) -> Effects:
    scripts = parse(call.words, Syntax(values=("-c", "--command", "-s"))).values_of("-c", "--command")
    yield Run(scripts[0].text) if scripts else Effect("other")


def _eval(call: Call) -> Effects:
    yield Run(" ".join(word.text for word in call.words))


def _source(call: Call) -> Effects:
    yield Effect("other", call.words[0] if call.words else None)


def _interpreter(call: Call) -> Effects:
    if len(call.words) == 1 and call.words[0].text in ("-V", "-v"):
        return
    arguments = call.parsed(stop_at_operand=True)
    operands = arguments.operands
    programs = "\n".join(word.text for word in arguments.values_of(*call.syntax.inline))
    if modules := arguments.values_of("-m"):
        yield Run([modules[0], *operands])
    elif call.name in ("perl", "ruby") and programs and operands and arguments.has("-i", "-n", "-p"):
        yield from (Effect("write" if arguments.has("-i") else "read", word) for word in operands)
    elif programs or not operands or operands[0].text == "-":
        yield Effect("unparsed", content=programs or call.stdin)
        yield from operands_of_unknown(operands, must_look_like_path=True)
    else:
        yield Effect("other", operands[0])
        yield from operands_of_unknown(operands[1:], must_look_like_path=True)


def _sqlite(call: Call) -> Effects:
    operands = call.parsed().operands
    yield from (Effect("other", word) for word in operands[:1] if word.text != ":memory:")
    yield Effect("unparsed", content="\n".join(word.text for word in operands[1:]) or call.stdin)


def _grep(call: Call) -> Effects:
    arguments = call.parsed()
    is_recursive = not call.has_stdin if call.name in ("rg", "ag") else arguments.has("-r", "-R", "--recursive")
    yield from by_table(call, arguments, ["list"] * arguments.has("--files"), ["."] * is_recursive)


def _sed(call: Call) -> Effects:
    # Whatever follows `-i` in the same word is a suffix, and no further option.
    words = [Word("-i") if re.fullmatch(r"-i[^.].*", word.text) else word for word in call.words]
    arguments = parse(words, call.syntax)
    in_place = arguments.has("-i", "--in-place")
    arguments.operands = [word for word in arguments.operands if word.text or not in_place]  # BSD's `-i ''`
    yield from by_table(call, arguments, ["write"] * in_place)
    for script in arguments.values_of("-e", "--expression") or arguments.operands[:1]:
        if _SED_USES_FILES.search(script.text):
            yield Effect("unparsed", content=script.text)


def _awk(call: Call) -> Effects:
    arguments = call.parsed(stop_at_operand=True)
    n_programs = 0 if arguments.has(*call.syntax.pattern) else 1
    programs, files = arguments.operands[:n_programs], arguments.operands[n_programs:]
    arguments.operands = programs + [word for word in files if not _ASSIGNMENT.match(word.text)]
    in_place = Word("inplace") in arguments.values_of("-i", "--include")
    yield from by_table(call, arguments, ["write"] * in_place)
    yield from (Effect("unparsed", content=word.text) for word in programs if _AWK_USES_FILES.search(word.text))


def _copy(call: Call) -> Effects:
    arguments = call.parsed()
    sources, targets = arguments.operands, arguments.values_of("-t", "--target-directory")
    if call.name == "install" and arguments.has("-d", "--directory"):
        sources, targets = [], sources
    elif not targets:
        sources, targets = (
            (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, [_HERE] * (call.name == "ln"))
        )
    pairs = [("delete" if call.name == "mv" else "read", word) for word in sources] + [("write", w) for w in targets]
    for kind, word in pairs:
        is_remote = call.name in ("rsync", "scp") and _REMOTE.match(word.text)
        yield Effect("other") if is_remote else Effect(kind, word, is_partial=len(sources) > 1)


def _change_mode(call: Call) -> Effects:
    words = [w for w in call.words if not (w.text.startswith("--") or re.fullmatch("-[RvfchHLP]+", w.text))]
    has_reference = any(word.text.startswith("--reference") for word in call.words)
    yield from (Effect("other", word) for word in words[0 if has_reference else 1 :])


def _dd(call: Call) -> Effects:
    for prefix, kind in (("if=", "read"), ("of=", "write")):
        yield from (Effect(kind, w._replace(text=w.text[3:])) for w in call.words if w.text.startswith(prefix))


def _under(directory: Word) -> Word:
    """Stands for files somewhere below a directory."""
    return Word(directory.text, False)


def _find(call: Call) -> Effects:
    words = [word for word in call.words if word.text not in ("-H", "-L", "-P", "--")]
    n_roots = next((i for i, word in enumerate(words) if word.text.startswith(("-", "(", "!"))), len(words))
    roots = words[:n_roots] or [_HERE]
    yield from (Effect("list", root, is_partial=True) for root in roots)
    rest = iter(words[n_roots:])
    for word in rest:
        if word.text == "-delete":
            yield from (Effect("delete", _under(root), is_partial=True) for root in roots)
        elif word.text in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            yield Effect("write", next(rest, None))
        elif word.text in _FIND_RUNS:
            command: list[Word] = []
            while (part := next(rest, None)) and part.text != ";" and not (part.text == "+" and len(command) > 1):
                command.append(part)
            for root in roots[:20] if any(part.text == "{}" for part in command) else roots[:1]:
                yield Run([_under(root) if part.text == "{}" else part for part in command], is_exact=False)


def _download(call: Call) -> Effects:
    arguments = call.parsed()
    for value in arguments.values_of("-d", "--data", "--data-binary", "-F"):
        if upload := re.match(r"(?:\w+=)?@([^;]+)", value.text):
            yield Effect("read", Word(upload[1], value.is_literal))
    if call.name == "wget":
        is_named_by_server = not arguments.has("-O", "--output-document", "--spider")
    else:
        is_named_by_server = arguments.has("-O", "--remote-name")
    if is_named_by_server:
        yield Effect("write", _under([_HERE, *arguments.values_of("-P", "--directory-prefix")][-1]))
    else:
        yield from by_table(call, arguments)


def _tar(call: Call) -> Effects:
    words = [Word("-" + w.text) if i == 0 and not w.text.startswith("-") else w for i, w in enumerate(call.words)]
    arguments = parse(words, call.syntax)
    archives, directories = arguments.values_of("-f", "--file"), arguments.values_of("-C", "--directory")
    if arguments.has("-c", "-r", "-u", "--create", "--append", "--update"):
        for word in arguments.operands:
            is_moved = directories and not word.text.startswith(("/", "$", "~"))
            base = directories[-1] if is_moved else Word("")
            path = f"{base.text}/{word.text}" if is_moved else word.text
            yield Effect("read", Word(path, word.is_literal and base.is_literal and len(directories) < 2))
        yield from (Effect("write", word) for word in archives)
        if arguments.has("-T", "--files-from"):
            yield Effect("read", UNKNOWN_FILE)
    else:
        yield from (Effect("read", word) for word in archives)
        if arguments.has("-x", "--extract") and not arguments.has("-O", "--to-stdout"):
            yield Effect("write", _under([_HERE, *directories][-1]))


def _zip(call: Call) -> Effects:
    arguments = call.parsed()
    if call.name == "zip":
        yield from (Effect("read", word) for word in arguments.operands[1:])
        yield from (Effect("write", word) for word in arguments.operands[:1])
    else:
        yield from (Effect("read", word) for word in arguments.operands[:1])
        if not arguments.has("-l", "-t", "-p", "-c", "-v", "-Z"):
            yield Effect("write", _under([_HERE, *arguments.values_of("-d")][-1]))


def _compress(call: Call) -> Effects:
    arguments = call.parsed()
    is_unpacking = "un" in call.name or arguments.has("-d", "--decompress")
    suffix = ".xz" if "xz" in call.name else ".bz2" if call.name.endswith("2") else ".gz"
    for word in arguments.operands:
        yield Effect("read", word)
        if not arguments.has("-c", "-t", "-l", "--stdout", "--test", "--list"):
            result = word.text.removesuffix(suffix) if is_unpacking else word.text + suffix
            yield Effect("write", Word(result, word.is_literal) if result != word.text else UNKNOWN_FILE)
            if not arguments.has("-k", "--keep"):
                yield Effect("delete", word)


def _patched(patch: str | None, arguments: Arguments, n_stripped: int | None) -> Effects:
    for value in arguments.values_of("-p", "--strip"):
        n_stripped = int(value.text) if re.fullmatch("[0-9]{1,2}", value.text) else None
    is_elsewhere = arguments.has("-d", "--directory")
    found = [] if is_elsewhere else patches.changes(patch or "", n_stripped)
    yield from [Effect(kind, Word(path)) for kind, path in found] or [Effect("unparsed", content=patch)]


def _patch(call: Call) -> Effects:
    arguments = call.parsed()
    yield from (Effect("read", word) for word in arguments.values_of(*call.syntax.reads) + arguments.operands[1:2])
    if arguments.has("--dry-run"):
        yield Effect("other")
    elif targets := arguments.values_of(*call.syntax.writes) or arguments.operands[:1]:
        yield Effect("write", targets[0])
    else:
        yield from _patched(call.stdin, arguments, None)


def _apply_patch(call: Call) -> Effects:
    yield from _patched(call.words[0].text if call.words else call.stdin, Arguments(), 1)


def _git(call: Call) -> Effects:
    front = parse(call.words, _GIT_OPTIONS, stop_at_operand=True)
    if directories := front.values_of("-C"):
        yield Run([Word("git"), *front.operands], directories[-1])
        return
    verb, *words = front.operands or [Word("")]
    arguments = parse(words, _GIT_VALUES if verb.text in ("apply", "commit", "checkout", "restore") else Syntax())
    paths = words[words.index(Word("--")) + 1 :] if Word("--") in words else []
    if verb.text in ("mv", "rm") and not arguments.has("--cached", "-n", "--dry-run"):
        yield Run([verb, *words])
    elif verb.text == "apply":
        yield from (Effect("read", word) for word in arguments.operands)
        is_dry = arguments.has("--check", "--stat", "--numstat")
        yield from [Effect("other")] if is_dry else _patched(call.stdin, arguments, 1)
    elif verb.text == "checkout" and paths:
        yield from (Effect("write", word) for word in paths)
    elif verb.text == "restore" and arguments.operands and not arguments.has("--staged", "-S"):
        yield from (Effect("write", word) for word in arguments.operands)
    elif verb.text in _GIT_REWRITES:
        yield Effect("unparsed")
    else:
        # Revisions such as `origin/main` look like paths, so only what must be a path counts.
        is_file = re.compile(r"^(?:/|\./)|^[^.:]+(?:\.[A-Za-z]\w*)$").search
        operands = [word for word in arguments.operands if verb.text == "add" or is_file(word.text)]
        paths = paths or ([] if verb.text in ("config", "grep", "commit", "remote") else operands)
        yield from [Effect("other", word) for word in paths] or [Effect("other")]


_HANDLERS: dict[str, Callable[[Call], Effects]] = {
    name: handler
    for names, handler in (
        ("bash sh zsh dash ksh ash", _shell),
        ("pytest py.test", _pytest),
        ("su", _su),
        ("eval", _eval),
        ("source .", _source),
        ("python pypy ipython perl ruby node nodejs R Rscript julia lua php", _interpreter),
        ("sqlite3", _sqlite),
        ("grep egrep fgrep zgrep rg ag", _grep),
        ("sed", _sed),
        ("awk gawk mawk nawk", _awk),
        ("cp ln mv install rsync scp", _copy),
        ("chmod chown chgrp", _change_mode),
        ("dd", _dd),
        ("find", _find),
        ("curl wget", _download),
        ("tar", _tar),
        ("zip unzip", _zip),
        ("gzip gunzip bzip2 bunzip2 xz unxz", _compress),
        ("patch", _patch),
        ("apply_patch applypatch", _apply_patch),
        ("git", _git),
    )
    for name in names.split()
}
