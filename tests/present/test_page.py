"""The report page, as a file and in headless Chromium and Firefox."""

import functools
import json
import os
import re
import shlex

import polars as pl
import pytest

from evalsift.present import html
from evalsift.present.html import evidence, vega
from evalsift.present.html.sections import Blocks
from evalsift.present.scope import Scope
from present.browser import LAPTOP, PHONE, Chromium, Firefox
from support import cli, page_parts

pytestmark = pytest.mark.slow

BOARD = "#table-leaderboard"
LEADER = "pilot / aurora-large on shell-chores"
BOTH = pytest.mark.parametrize("browser", [Chromium, Firefox], indirect=True)
SIZES = pytest.mark.parametrize(
    ("browser", "size"), [(Firefox, LAPTOP), (Chromium, PHONE)], ids=["laptop", "phone"], indirect=["browser"]
)


@pytest.fixture(scope="module")
def browsers():
    opened = {}
    yield opened
    for each in opened.values():
        each.close()


@pytest.fixture
def browser(request, browsers, tmp_path_factory):
    """Whatever a test does, the page logs no error and fetches nothing but itself."""
    kind = getattr(request, "param", Chromium)
    if not kind.program():
        pytest.skip(f"{kind.__name__} is not installed")
    opened = browsers[kind] = browsers.get(kind) or kind(tmp_path_factory.mktemp("profile"))
    yield opened
    assert opened.errors == []
    assert [url for url in opened.requests if not re.match(r"data:|file:.*/index\.html(#.*)?$", url)] == []


@pytest.fixture(scope="module")
def story_pages(story, tmp_path_factory):
    """The page, and the same under tighter limits. They share their charts and tables, to save time."""

    def write(session):
        scope, parts = Scope(session), functools.cache(lambda: real(Blocks(scope)))

        def page(all_trials=False, limits=()):
            with pytest.MonkeyPatch.context() as patch:
                for limit in [(Blocks, "parts", lambda _: parts()), *limits]:
                    patch.setattr(*limit)
                return html.write(scope, tmp_path_factory.mktemp("page"), all_trials)

        whole = page()
        queries = [(evidence, "_FIRST_QUERY", 20), (evidence, "_PER_QUERY", 100), (html, "MAX_BYTES", 1)]
        return whole, page(limits=[(html, "MAX_BYTES", whole.stat().st_size - 3_000)]), page(True, queries)

    real = Blocks.parts
    return story._read(write)


@pytest.fixture(scope="module")
def story_page(story_pages):
    return story_pages[0]


@pytest.fixture(scope="module")
def hostile_page(hostile, tmp_path_factory):
    """It has its trials' logs only because the option lifts the limit."""
    out = tmp_path_factory.mktemp("page")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html, "MAX_BYTES", 1)
        assert cli("export", "html", "--out", out, "--store", hostile.path, "--all-trials").code == 0
    return out / "index.html"


@pytest.fixture(scope="module")
def assorted_page(assorted, tmp_path_factory):
    return assorted.export_html(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def crowd_page(crowd, tmp_path_factory):
    return crowd.export_html(tmp_path_factory.mktemp("page"))


def words(command):
    """The arguments that a shell would pass."""
    return [os.path.expanduser(os.path.expandvars(word)) for word in shlex.split(command)[1:]]


def sections(page):
    return " ".join(re.findall(r'<section id="(\w+)"', page.read_text(encoding="utf-8")))


def column(browser, table, name):
    return browser.texts(f"{table} td[data-column={name}]")


def view(browser):
    """The text of the dialog, or None if it is closed."""
    return browser.run("document.querySelector('dialog[open]')?.innerText")


def test_the_page_is_one_file_without_the_sections_that_have_no_data(story_page, hostile_page):
    assert list(story_page.parent.iterdir()) == [story_page]
    assert sections(story_page) == "overview scores ranking failures runs tasks labels effort cost about"
    assert sections(hostile_page) == "overview scores ranking failures runs tasks about"
    assert "The main cause of loss was an exhausted quota" in story_page.read_text(encoding="utf-8")


def test_a_page_of_no_trials_still_says_what_the_store_holds(browser, hostile, tmp_path):
    assert cli("export", "html", "--out", tmp_path, "--store", hostile.path, "--where", "false").code == 0
    assert sections(tmp_path / "index.html") == "overview about"
    browser.open(tmp_path / "index.html")
    assert browser.texts("#contents p")[0].startswith("Read 10 harbor trials")


@SIZES
def test_everything_fits_the_screen_in_plain_words_and_keeps_its_theme(browser, story_page, size):
    browser.open(story_page, size=size)
    assert browser.box(".board")["bottom"] < size[1] and browser.box(".finding")["top"] < size[1]
    assert browser.texts(".kind[open] > summary") == ["Who leads", "Invalid scores", "What the policy changes"]
    assert browser.run("document.querySelectorAll('svg').length") == 0

    browser.unfold()
    scale = "svg => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width"
    widths = browser.run(f"[...document.querySelectorAll('svg')].map({scale})")
    assert len(widths) == 10 and min(widths) > 0.85
    fits = "each => each.scrollWidth <= each.clientWidth"
    assert browser.run(f"[...document.querySelectorAll('html, .scroll')].every({fits})")
    assert browser.box(f"{BOARD} .tag")["right"] < size[0]
    backgrounds = "[...document.querySelectorAll('body, svg')].map(each => getComputedStyle(each).backgroundColor)"
    assert set(browser.run(backgrounds)) == {"rgb(255, 255, 255)"}
    browser.click("#theme")
    assert set(browser.run(backgrounds)) == {"rgb(20, 24, 29)"}

    text = browser.run("document.body.innerText")
    assert not re.search("`|headline|_balanced|erased|always_passed|undefined|null|NaN", text)
    assert "Scores by tier and label on shell-chores" in text
    assert "split-dns" in browser.texts(".grid a")
    assert column(browser, "#table-tiers", "tier")[:3] == ["easy", "medium", "hard"]

    browser.open(story_page, size=size)
    assert browser.run(backgrounds) == ["rgb(20, 24, 29)"]
    browser.run("localStorage.clear()")


def test_the_page_starts_in_the_systems_theme(browser, story_page):
    browser.prefer("dark")
    browser.open(story_page)
    assert browser.run("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
    browser.prefer("light")


@SIZES
def test_a_policy_changes_the_whole_page_and_keeps_the_sort_the_filter_and_the_place(browser, story_page, size):
    browser.open(story_page, size=size)
    browser.unfold()
    for expected in (["77.8%", "71.1%", "43.3%", "no score"], ["43.3%", "71.1%", "77.8%", "no score"]):
        browser.click(f"{BOARD} th:nth-child(3) button")
        assert column(browser, BOARD, "success_rate") == expected
    browser.type("#filter", "Aurora")
    assert browser.texts(".board tr:nth-child(3) td") == ["1", "pilot / aurora-large", "", "77.8%", "68.9%", "4/45"]
    assert len(browser.texts("#chart-blame .found")) == 2 and browser.texts("#chart-blame .faded")
    browser.run("document.querySelector('#table-labels').scrollIntoView()")
    top = browser.box("#table-labels")["top"]

    browser.click("#policy [value=as-run]")
    assert column(browser, BOARD, "success_rate") == ["42.2%", "68.9%"]
    assert browser.box("#table-labels")["top"] == pytest.approx(top, abs=3)
    assert "pilot / boreal-pro leads with a success rate of 71.1%" in browser.texts(".finding")[0]
    assert set(re.findall(r"Policy: ([\w-]+)", browser.run("document.body.innerText"))) == {"as-run"}
    assert "77.8%" not in " ".join(browser.texts("figure"))


@SIZES
def test_a_score_leads_to_a_trial_and_each_step_has_an_address(browser, story, story_page, size):
    browser.open(story_page, "#policy=strict", size)
    browser.click(f"{BOARD} tbody tr:nth-child(2) a")
    assert browser.texts("#view-title") == [LEADER]
    assert column(browser, "dialog", "success_rate") == ["68.9%", "77.8%", "68.9%", "77.8%"]
    assert browser.texts(".causes li")[:2] == [
        "model: wrong answer 9 trials, none left out",
        "infra: provider error 4 trials, none left out",
    ]
    browser.click(".causes a")
    assert len(set(browser.texts("dialog tbody tr"))) == 9
    assert browser.run("document.activeElement.id") == "view-body"
    browser.click("dialog tbody a")
    text, address = view(browser), browser.run("location.hash")
    for shown in (
        "cron-fix, attempt 2",
        "The tests ran, and some failed.",
        "Do the synthetic chore cron-fix.",
        "cat cron_fix.py",
        "test_result (failed)",
        "Verifier's output",
        "The agent's steps and the tests' output.",
    ):
        assert shown in text
    assert ["cron-fix" in cli(*words(command)).out for command in browser.texts("dialog .command")] == [True, True]

    for title, focused in ((["model: wrong answer"], "cron-fix"), ([LEADER], "model: wrong answer"), ([], "details")):
        browser.do("new Promise(done => { addEventListener('hashchange', done); history.back() })")
        assert browser.texts("dialog[open] #view-title") == title
        assert browser.texts(":focus") == [focused]
    browser.open(story_page, address, size)
    assert (view(browser), browser.run("document.querySelector('#policy :checked').value")) == (text, "strict")

    browser.run("document.querySelector('#view-body').scrollTop = 1e6")
    assert 0 < browser.box("#close")["top"] < 100
    frame = browser.box("dialog")
    browser.press(frame["left"] + 4, frame["top"] + 200)
    browser.press(frame["left"] + 60, frame["top"] + 40, release_at=(2, 2))
    assert view(browser)
    browser.click("#close")
    assert view(browser) is None


def test_rows_and_counts_lead_to_their_trials_and_names_do_not(browser, story_page):
    browser.open(story_page)
    browser.unfold()
    browser.click(f"{BOARD} td")
    assert view(browser) is None
    for link, n_trials in {"#table-failures tbody a": 9, "#table-tasks tbody a": 12, ".grid a[tabindex]": 3}.items():
        browser.click(link)
        assert len(browser.texts("dialog tbody tr")) == n_trials
        browser.press(2, 400)
        assert view(browser) is None
    browser.click("#to-check [href*=doubtful]")
    assert column(browser, "dialog", "result") == ["doubtful pass"] * 3
    assert column(browser, "dialog", "doubts") == ["read hidden files"] * 3
    assert browser.texts("dialog tbody a") == column(browser, "dialog", "task")
    assert browser.box("dialog table")["right"] < browser.box("dialog")["right"]
    browser.click("dialog tbody a")
    assert "a reason for doubt" in view(browser)
    assert cli(*words(browser.texts("#findings .command")[0])).code == 0
    for address, answer in {"trial=x": "No such trial", "system=x&policy=y": "no such system"}.items():
        browser.do(f"location.hash = '{address}'")
        assert answer in view(browser)


def test_a_link_lands_on_its_section_and_every_chart_is_printed(browser, story_page):
    browser.open(story_page, "#cost")
    for section in ("cost", "labels", "cost"):
        assert section == "cost" or browser.box("#cost")["top"] < 100
        browser.click(f"nav [data-section={section}]")
        assert browser.box(f"#{section}")["top"] == pytest.approx(browser.box("#bar")["bottom"], abs=12)
    count = "window.printed = [...document.querySelectorAll('svg')].filter(svg => svg.checkVisibility()).length"
    browser.run(f"addEventListener('beforeprint', () => {count})")
    assert browser.pdf().startswith(b"%PDF")
    browser.settle()
    assert browser.run("printed") == 10
    assert browser.texts("section > details[open] h2") == ["Scores", "Labels", "Cost"]


@BOTH
def test_markup_from_logs_is_shown_as_text(browser, hostile_page):
    browser.open(hostile_page)
    browser.unfold()
    browser.click(f"{BOARD} tbody tr:last-child a")
    browser.click(".causes li:last-child a")
    browser.click("dialog tbody a")
    for place in (f"{BOARD} td", ".finding", ".grid a", "#view-trail", "dialog pre"):
        assert any("</script><img" in text for text in browser.texts(place)), place
    assert "No step of the agent was recorded." in view(browser)
    assert browser.run("[window.acted ?? 0, document.images.length]") == [0, 0]


def test_at_30000_trials_the_page_can_be_mailed_and_opens_short(browser, crowd_page):
    assert crowd_page.stat().st_size < 10_000_000
    browser.open(crowd_page)
    assert browser.run("document.documentElement.scrollHeight") < 3_500
    assert browser.run("document.querySelectorAll('body *:not(script)').length") < 2_000
    browser.click(f"{BOARD} .more button")
    assert len(browser.texts(f"{BOARD} tbody tr")) == 75
    browser.click("#to-check [href*=all]")
    assert "30,000 trials" in view(browser)


@BOTH
def test_far_down_a_long_table_the_place_holds_and_the_header_is_in_view(browser, crowd_page):
    browser.open(crowd_page)
    browser.click(f"{BOARD} .more button")
    row = f"{BOARD} tbody tr:nth-child(50)"
    browser.do(f"document.querySelector('{row}').scrollIntoView({{block: 'center'}})")
    top = browser.box(row)["top"]
    assert browser.box(f"{BOARD} th")["top"] == pytest.approx(browser.box("#bar")["bottom"], abs=2)
    browser.press_on("#policy label:nth-of-type(3)")
    assert browser.run("location.hash") == "#policy=strict"
    assert browser.box(row)["top"] == pytest.approx(top, abs=3)
    browser.type("#filter", "vendor")
    assert browser.box(row)["top"] == pytest.approx(top, abs=3)


def test_the_filter_finds_a_system_far_down_the_ranking_and_a_task(browser, crowd, crowd_page):
    name = "a_rather_long_scaffold_name / vendor.some-model-20251101-instruct-v33"
    rank = crowd.report("leaderboard").filter(system=name)["rank"].item()
    browser.open(crowd_page, "#find=v33")
    assert rank > 12 and browser.texts(".board td")[:2] == [str(rank), name]
    browser.open(crowd_page)
    browser.type("#filter", "task-77")
    assert column(browser, "#table-tasks", "task_id") == ["task-77"]
    browser.click("#matches a")
    assert "375 trials" in view(browser)


def test_a_benchmarks_name_finds_its_alarms(browser, story_page):
    browser.open(story_page, "#find=shell-chores")
    assert browser.texts(".alarm[open] > summary") == ["Invalid scores", "What the policy changes"]


def test_the_room_goes_first_to_trials_that_are_left_out_unknown_or_doubtful(browser, story, story_pages):
    whole, smaller, _ = story_pages
    assert smaller.stat().st_size <= whole.stat().st_size - 3_000
    parts = page_parts(smaller)
    n_held = sum(len(json.loads(part)) for name, part in parts.items() if name.startswith("logs"))
    ids = json.loads(parts["trials"])["columns"]["id"]
    needed = story.sql("from trials where blame in ('infra', 'config', 'unknown') or is_doubtful or reward is null")
    assert set(ids[: needed.height]) == set(needed["trial_id"]) and needed.height < n_held < len(ids) == 180
    browser.open(smaller, f"#trial={ids[-1]}")
    assert "no room" in view(browser)


def test_all_trials_lifts_the_limit_and_each_gets_its_own_logs_however_many_queries_fetch_them(story_pages):
    whole, _, unlimited = ({k: v for k, v in page_parts(page).items() if "logs" in k} for page in story_pages)
    assert unlimited == whole and len(whole) == 9


def test_a_long_talk_keeps_its_prompt_and_its_end_and_leads_to_the_whole(browser, hostile, hostile_page):
    [trial] = hostile.sql("select distinct trial_id from messages")["trial_id"]
    browser.open(hostile_page, f"#trial={trial}")
    assert [title.split()[-1] for title in browser.texts(".step b")] == ["user", *["user", "assistant"] * 3]
    prompt, *_, closing = browser.texts(".step pre")
    assert prompt == "The task." and closing.endswith("Bye.") and "6,504 characters left out" in closing
    [command] = browser.texts(".step .whole code")
    assert "x" * 9_000 in cli(*words(command)).out


def test_each_score_is_named_and_lower_is_better_keeps_its_sign(browser, assorted_page):
    for benchmark, heading, scores in (
        ("errors", "Mean reward, lower is better", ["2.03", "20.04"]),
        ("marked", "Success rate, passing at 0.5 or more", ["100.0%", "0.0%"]),
        ("essays", "Mean reward", ["7.50", "4.00"]),
    ):
        browser.open(assorted_page, f"#find={benchmark}")
        assert browser.texts(".board h3") == [f"{heading} on {benchmark}"]
        assert column(browser, ".board", "success_rate") == column(browser, BOARD, "success_rate") == scores
    browser.click(".board a")
    assert "Mean reward" in view(browser) and column(browser, "dialog", "success_rate") == ["7.50"] * 4


def test_a_cut_cell_shows_its_whole_text(browser, ingest, tmp_path):
    task = "Add up these numbers. " * 20 + "The end."
    page = ingest(pl.DataFrame({"task_id": [task, "short"], "reward": [0, 1]})).export_html(tmp_path / "page")
    browser.open(page)
    browser.unfold()
    assert column(browser, "#table-tasks", "task_id")[0] == f"{task[:300]}… show all"
    browser.click("#table-tasks td button")
    assert column(browser, "#table-tasks", "task_id")[0] == task


def test_an_undecided_score_has_its_range_and_a_group_leads_to_its_trials(browser, assorted_page):
    browser.open(assorted_page, "#find=fog")
    for table in (".board", BOARD):
        assert column(browser, table, "unknown_excluded_score") == ["-", "40.0%"]
    browser.open(assorted_page)
    browser.unfold()
    assert "≥$9.50" in column(browser, "#table-cost", "cost_usd")
    assert "unglued" in column(browser, "#table-failure-groups", "signature")[0]
    browser.click("#table-failure-groups tbody a")
    assert "unglued" in browser.texts("#view-title")[0] and len(browser.texts("dialog tbody tr")) == 7
    browser.open(assorted_page, "#system=clear+on+fog&only=failed")
    browser.click("dialog tbody a")
    assert re.search(r"Answer\s+41\s+Expected\s+42", view(browser))


@pytest.fixture
def bundlings(monkeypatch, tmp_path):
    """A list that grows whenever the script is bundled, with an empty cache folder."""
    calls = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda: calls.append(1) or "draw('</script>')")
    return calls


def test_the_script_is_bundled_again_only_if_the_cached_one_is_damaged(bundlings, tmp_path):
    afresh, expected = vega.script.__wrapped__, rb"draw('<\/script>')"
    assert (afresh(), afresh(), len(bundlings)) == (expected, expected, 1)
    [kept] = (tmp_path / "cache" / "evalsift").iterdir()
    kept.write_bytes(kept.read_bytes()[:-1])
    assert (afresh(), afresh(), len(bundlings)) == (expected, expected, 2)


def test_a_cache_folder_that_cannot_be_made_costs_only_time(bundlings, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert vega.script.__wrapped__().startswith(b"draw(")
