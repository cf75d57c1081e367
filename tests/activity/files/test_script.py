"""What shell scripts do to files. In an expected action, `?` marks an unresolved path and `~` a conditional action."""

import random

import pytest

from evalsift.activity.files.script import MAX_ACTIONS, read_script
from evalsift.activity.files.terminal import Terminal

KINDS = {"list", "read", "write", "delete", "other", "unparsed"}

SCRIPTS = {
    "ls": "list .",
    "ls -R docs/ lib": "list docs; list lib",
    "find docs -name '*.md'": "list docs",
    "tail -n 5 run.log": "read run.log",
    "grep -rn -A 2 TODO lib": "read lib",
    "sed -n '3,9p' a.py": "read a.py",
    "sed -i.bak 's/x/y/' a.py": "write a.py",
    "cp a.py b.py old": "read a.py; read b.py; write old",
    "mv a.py b.py": "delete a.py; write b.py",
    "sort < in.txt | tee out.txt": "read in.txt; write out.txt",
    "echo hi >> log.txt": "write log.txt",
    "rm -f ./tmp//x": "delete tmp/x",
    "python run.py": "other run.py",
    "cd lib && cat a.py": "read lib/a.py",
    "(cd lib; rm a.py)": "delete lib/a.py",
    "cat a.py 2>/dev/null": "read a.py",
    "pytest -q t.py 2>&1 | tail -5": "other t.py",
    "grep -e foo a.py": "read a.py",
    "grep -r foo": "read .",
    "grep '>' a.py": "read a.py",
    "sed -i -e 's/x/y/' a.py": "write a.py",
    "sed --in-place 's/x/y/' a.py": "write a.py",
    "perl -pi -e 's/x/y/' a.py": "write a.py",
    "sudo rm a.py": "delete a.py",
    "bash -lc 'rm a.py'": "delete a.py",
    "env X=1 rm a.py": "delete a.py",
    "if [ -f a ]; then rm a; fi": "~delete a",
    "echo $(cat a.py)": "read a.py",
    "echo 'one\ntwo' > a.txt": "write a.txt",
    "cat a.py \\\n b.py": "read a.py; read b.py",
    "cp -t old a.py b.py": "read a.py; read b.py; write old",
    "mkdir -m 700 d": "write d",
    "cut -d , -f 2 a.csv": "read a.csv",
    "wget -O pkg.tgz URL": "write pkg.tgz",
    "dd if=a of=b": "read a; write b",
    "find . -name '*.pyc' -delete": "list .; delete .?",
    "ls | xargs rm": "list .; delete",
    # Redirections and here-documents
    "a=1 >| x; : &> y; true 2>> z >&2 <in": "write x; write y; write z; read in",
    "cat <<EOF > f; ls\nrm -rf src\nEOF": "write f; list .",
    "cat <<A >a && cat <<-'B' >b\nrm x\nA\n\t$(rm y)\n\tB\nrm c": "write a; write b; delete c",
    "cat >a <<EOF\nit's $(cat b) \\$(cat c)\nEOF": "read b; write a",
    "bash <<EOF\ncd d; rm a\nEOF\nrm b": "delete d/a; delete b",
    "cd d && ls > out": "write d/out; list d",
    "(cd d; ls) > out": "write out; list d",
    'while read l; do rm "$l"; done < names': "read names; ~delete $l?",
    "diff <(sort a) b": "read a; read b",
    "ls |& tee a & rm b": "list .; write a; delete b",
    # Directories
    "(cd lib); cd a | cat; rm b": "delete b",
    "cd /x/y; cd ..; rm a; cd -; rm b; cd; rm c": "delete /x/a; delete /x/y/b; delete ~/c?",
    "pushd d; rm a; popd; rm b": "delete d/a; delete b",
    'cd "$D" && rm ../a /b': "delete $D/../a?; delete /b",
    "if true; then cd d; fi; rm a": "delete $PWD/a?",
    "if a; then cd d; else rm b; fi": "other; ~delete $PWD/b?",
    "cd d && (ls; cd e) > out": "write d/out; list d",
    "cd d || exit 1; rm a": "delete d/a",
    # Words
    "rm *.o '*.c' ${X}/a": "delete *.o?; delete *.c; delete ${X}/a?",
    "mkdir d/{a,b} '{c,d}'": "write d/a; write d/b; write {c,d}",
    "ls\n\\rm my\\ file # rm b": "list .; delete my file",
    "sed s/a$/b/ f": "read f",
    "rm -- -f": "delete -f",
    "[[ a > b ]] && (( 1 > 2 )); echo $((3 > 4)) 'x > y'": "",
    # Branches
    "cat a || rm b": "read a; ~delete b",
    "[ -f a ] && rm a": "~delete a",
    "for f in $(ls d) done; do cat $f; done": "list d; ~read $f?",
    "case $x in\n a|b) rm a;;\n (*) rm b\nesac; rm c": "~delete a; ~delete b; delete c",
    "f() { cd d; rm a; }; function g { rm b; }; rm c": "~delete d/a; ~delete b; delete c",
    # Programs
    "timeout -s KILL 5 nice -n 3 /bin/cat a": "read a",
    "command -v rm": "",
    "find a b -type f -exec rm {} \\;": "list a; list b; delete a?; delete b?",
    "ls | xargs -I F cp F d": "list .; read; write d",
    "awk -F , -v x=1 '$1 > 2' y=2 a": "read a",
    "awk '{print > \"b\"}' a": "read a; unparsed",
    "ps | rg x; rg -g '*.py' x": "read .",
    "fd -e py name src": "list src",
    "sort -o b a; uniq a c": "read a; write b; read a; write c",
    "gcc -nostdinc -I inc a.c -o a": "other a.c; write a",
    "curl -sSo a https://example.com/b": "write a",
    "wget https://example.com/b": "write .?",
    "frob --depth 3 --output=a.txt data": "write a.txt; other data",
    "tar czf a.tgz d; tar -xf a.tgz -C e": "read d; write a.tgz; read a.tgz; write e?",
    "zip -r a.zip d; unzip -o a.zip -d e": "read d; write a.zip; read a.zip; write e?",
    "gzip a; gunzip -c a.gz": "read a; write a.gz; delete a; read a.gz",
    "chmod -R -x a; chown me: b": "other a; other b",
    "pip install numpy; git diff origin/main; make test": "other; other; other",
    "./run.sh start in.csv": "other run.sh; other in.csv",
    "python3.11 -m pytest t.py::test_a[1] -k x": "other t.py",
    "git -C r checkout -- a.py; git rm b": "write r/a.py; delete b",
    # What changes files that it does not name
    "python -c 'print(1)'": "unparsed",
    "python - <<X\nopen('a', 'w')\nX": "unparsed",
    "git apply fix.diff": "read fix.diff; unparsed",
    "git checkout main": "unparsed",
    "patch -p1 < fix.diff": "read fix.diff; unparsed",
    "patch -p1 <<E\n--- a/x/y\n+++ b/x/y\n@@ -1 +1 @@\nE": "write x/y",
    "apply_patch <<E\n*** Add File: a\n+1\n*** Update File: b\n*** Move to: c\nE": "write a; delete b; write c",
    "curl -s https://example.com | sh": "other; unparsed",
    "$CC a.c": "unparsed",
    # What is not valid
    "rm a\ncat 'b": "delete a; unparsed",
    "rm a\nprint(open('b'))\nrm c": "delete a; unparsed",
    "if true; then rm a": "unparsed",
    "mkdir d; echo aif x; then rm a": "unparsed",
    "x=$(find d; do rm a)": "unparsed",
}
FAMILIES = {
    "list": "ls dir tree du find",
    "read": "cat head tail less more nl wc od xxd strings stat file sort uniq cut diff cmp md5sum sha256sum base64",
    "write": "touch mkdir tee truncate",
    "delete": "rm rmdir shred unlink",
    "other": "frobnicate",
}


def shown(script):
    return "; ".join(
        "~" * action.is_conditional
        + action.kind
        + (f" {action.path}{'?' * (not action.is_resolved)}" * bool(action.path))
        for action in read_script(script).actions
    )


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_gives_its_actions_in_order(script):
    assert shown(script) == SCRIPTS[script]


def test_the_program_decides_what_its_operands_mean():
    expected = {f"{name} a": f"{kind} a" for kind, names in FAMILIES.items() for name in names.split()}
    expected |= dict.fromkeys(("ls", "dir", "tree", "du", "find", "fd"), "list .")
    expected |= {f"{name} x a": "read a" for name in ("awk", "grep", "egrep", "fgrep", "rg", "sed")}
    expected |= {f"{name} a b": "read a; write b" for name in ("cp", "install", "ln")}
    expected |= {f"{name} a": "" for name in ("echo", "printf", "true", "false", ":", "cd", "pwd", "export", "which")}
    expected |= {"env": "", "sleep 1": ""}
    expected |= {f"{name} -c 'rm a'": "delete a" for name in ("bash", "sh", "zsh", "dash", "ksh")}
    assert {script: shown(script) for script in expected} == expected


@pytest.mark.parametrize(
    ("script", "content"),
    [
        ("echo hi >> log.txt", "hi"),
        ("echo -e 'a\\tb' > f", "a\tb"),
        ("printf '%s\\n' a b > f", "a\nb\n"),
        ("cat > f <<'E'\n$x\nE", "$x\n"),
        ("echo hi | sudo tee f", "hi"),
        ("echo hi 2> f", None),
        ("(echo a; echo b) | tee f", None),
        ("sort a > f", None),
        ("python -c 'print(1)'", "print(1)"),
    ],
)
def test_written_content_is_kept_where_the_script_spells_it_out(script, content):
    assert read_script(script).actions[0].content == content


@pytest.mark.parametrize(
    ("script", "known_to_succeed", "known_to_fail"),
    [
        ("rm a", "a", "a"),
        ("rm a; rm b", "b", "b"),
        ("rm a\nrm b\n", "b", "b"),
        ("cat a | tee b", "b", "b"),
        ("rm a && rm b", "ab", "b"),
        ("rm a || rm b", "", "b"),
        ("bash -c 'rm a && rm b'; rm c", "c", "c"),
        ("rm a &", "", ""),
        ("! rm a", "", ""),
        ("[ -f x ] && exit 0; rm a", "", ""),
        ("rm a b", "ab", ""),
        ("grep x a > b", "ba", ""),
    ],
)
def test_the_exit_code_settles_only_some_parts_of_a_script(script, known_to_succeed, known_to_fail):
    actions = read_script(script).actions
    assert "".join(action.path for action in actions if action.succeeds_with_script) == known_to_succeed
    assert "".join(action.path for action in actions if action.fails_with_script) == known_to_fail


def test_the_path_is_kept_as_written_too():
    assert read_script("cd lib; cat './x/../a.py'").actions[0][:3] == ("read", "lib/a.py", "./x/../a.py")


@pytest.mark.parametrize(
    "unit",
    ["$(", "(", "{ ", "if a; then ", "a && ", '"$(', "${a:-$(", "sudo ", "eval ", "find . -exec ", "rm a;", "(("],
)
def test_a_script_beyond_the_limits_is_visibly_unparsed(unit):
    actions = read_script(unit * 8_000).actions
    assert actions[-1].kind == "unparsed"
    assert len(actions) <= MAX_ACTIONS + 1


def test_no_mutation_of_a_script_raises():
    generator = random.Random(5)
    scripts = list(SCRIPTS)
    pieces = [
        *"'\"`$(){}[]<>|&;\\\n\t\r #*~=-\0\x03\x04\x0b\xa0é𱡀",
        "<<",
        "$(",
        "${",
        "case ",
        " in ",
        ";;",
        "do ",
        "()",
    ]
    terminal = Terminal("/app")
    for _ in range(4_000):
        text = generator.choice(scripts)
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(text) + 1)
            inserted = generator.choice([generator.choice(pieces), generator.choice(scripts), "", text[start:]])
            text = text[:start] + inserted + text[start + generator.randrange(4) :]
        typed = terminal.type(text) + terminal.see(generator.choice(["", "root@a:/app#", ">>>"]))
        for action in (*read_script(text).actions, *(action for reading in typed for action in reading.actions)):
            assert action.kind in KINDS, text
            assert action.path != "", text
