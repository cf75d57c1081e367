"""The charts, checked on what they render."""

import itertools
import json
import re
import shutil
import xml.etree.ElementTree as ET

import altair as alt
import polars as pl
import pytest
import vl_convert

import evalsift
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import palette
from evalsift.present.charts import CHARTS
from evalsift.present.charts.files import save
from evalsift.present.options import WIDTHS
from support import EXAMPLES, cli

pytestmark = pytest.mark.slow

OPTIONS = {"confusion": {"columns": "blame"}, "file-activity": {"watch": "/app", "working_directory": "/app"}}
WHATEVER_THE_POLICY = ("ranks", "blame", "causes", "tokens", "outages", "file-activity")
LARGE, MINI = "pilot / aurora-large", "tinker / aurora-mini"
SVG = "{http://www.w3.org/2000/svg}"


def specification(chart):
    with alt.data_transformers.enable(consolidate_datasets=False):
        return chart.to_dict(validate=False)


class Picture:
    def __init__(self, chart):
        self.svg = vl_convert.vegalite_to_svg(specification(chart))
        root = ET.fromstring(self.svg)
        self.width, self.height = float(root.get("width")), float(root.get("height"))
        self.texts = ["".join(text.itertext()) for text in root.iter(f"{SVG}text")]
        self.text = " ".join(self.texts)


def marks(chart, kind):
    """The rows that the chart draws with one kind of mark."""
    layers = specification(chart)["layer"]
    return [row for each in layers if each["mark"]["type"] == kind for row in each["data"]["values"]]


def scale(chart, *channels):
    layers = specification(chart)["layer"]
    found = (each["encoding"].get(channel, {}).get("scale") for each in layers for channel in channels)
    return next(filter(None, found))["domain"]


def colours(chart):
    return dict(zip(scale(chart, "color", "fill"), chart.config["range"]["category"], strict=True))


def lightness(colour):
    linear = [((int(colour[n : n + 2], 16) / 255 + 0.055) / 1.055) ** 2.4 for n in (1, 3, 5)]
    return 116 * (0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]) ** (1 / 3) - 16


@pytest.mark.parametrize("name", CHARTS)
def test_every_chart_fits_a_column_marks_invalid_scores_and_leaves_colours_to_its_config(story, name):
    chart = story.chart(name, width="one-column", **OPTIONS.get(name, {}))
    picture = Picture(chart)
    assert picture.width == pytest.approx(WIDTHS["one-column"], rel=0.04)
    assert "aurora-large" in picture.text and "Policy:" not in picture.text
    assert ("Policy: exclude-infra" in chart.description) == (name not in WHATEVER_THE_POLICY)
    assert ("cirrus-1" in picture.text) == ("cirrus-1 †" in picture.text) == ("† Invalid" in chart.description)
    layers = json.dumps({key: part for key, part in specification(chart).items() if key != "config"})
    assert not re.search(r'"#[0-9a-f]{6}"|"white"|"scale": null', layers)
    assert "NaN" not in picture.svg and "undefined" not in picture.text and "null" not in picture.text


@pytest.mark.parametrize("name", ["leaderboard", "tasks", "frontier", "tokens", "pass-at-k", "budget-curve"])
def test_charts_keep_their_width_with_75_long_names_and_missing_usage(crowd, name):
    picture = Picture(crowd.chart(name, width="two-column"))
    assert picture.width == pytest.approx(WIDTHS["two-column"], rel=0.04)
    assert picture.height < 75 * 30
    if name != "frontier":
        assert len({text for text in picture.texts if "instruct" in text}) >= (64 if name == "tokens" else 75)


def test_a_dozen_systems_get_a_panel_each(crowd):
    picture = Picture(crowd.chart("pass-at-k", top=12, note=False))
    assert sum("instruct" in text for text in picture.texts) == 12
    assert "Only the first 12 of 75" in crowd.chart("pass-at-k", top=12).description and "Only" not in picture.text


def test_a_chart_is_valid_vega_lite_that_altair_can_go_on_with(story):
    for name in ("leaderboard", "ranks", "pass-at-k", "tier-labels", "frontier"):
        chart = story.chart(name)
        assert isinstance(chart, alt.TopLevelMixin)
        assert chart.properties(title="Mine").to_dict(validate=True)["title"] == "Mine"


def test_the_leaderboard_draws_the_reports_figures(story):
    chart = story.chart("leaderboard", policy="exclude-infra", weight="trial")
    row = story.report("leaderboard", weight="trial").filter(system="pilot / aurora-large").row(0, named=True)
    points = {each["kind"]: each["score"] for each in marks(chart, "point") if each["name"] == row["system"]}
    assert points == pytest.approx({"exclude-infra": 31 / 41, "as run": 31 / 45})
    line = next(each for each in marks(chart, "rule") if "low" in each)
    assert (line["low"], line["high"]) == pytest.approx((row["ci_low"], row["ci_high"]))
    texts = Picture(chart).texts
    assert {"75.6%", "68.9%", "4/45", "no score", "as run"} <= set(texts) and "0.0%" not in texts


def test_no_chart_of_rates_takes_a_collapsed_run_for_a_result(story):
    assert "cirrus" not in Picture(story.chart("tier-labels", policy="as-run")).text
    assert "tinker / cirrus-1 † (no score)" in Picture(story.chart("tasks")).texts


def test_a_confusion_matrix_of_endings_marks_the_expected_one(tmp_path):
    store = evalsift.ingest(EXAMPLES / "nftbench", tmp_path)
    picture = Picture(store.chart("confusion", where="system = 'always_abstain'"))
    assert {"label", "ending", "• 100% (4/4)", "100% (6/6)"} <= set(picture.texts)
    cells = marks(store.chart("confusion", where="system = 'wary'"), "text")
    right = sorted((each["y"], each["place"]) for each in cells if each["text"].startswith("•"))
    assert [place for _, place in right] == [0, 1, 2]


def test_a_blame_has_the_same_colour_in_every_chart(story):
    for name in ("blame", "causes", "outages"):
        shades = colours(story.chart(name))
        assert "config" in shades and shades.items() <= palette.BLAME_COLOURS.items()


@pytest.mark.parametrize("theme", palette.THEMES.values())
def test_colours_that_share_a_chart_differ_in_greyscale_and_infra_stands_out_most(theme):
    for roles in (palette.BLAME_COLOURS, [f"part {n}" for n in range(5)], [f"score ramp {n}" for n in range(3)]):
        assert min(b - a for a, b in itertools.pairwise(sorted(lightness(theme[role]) for role in roles))) > 12
    contrast = {blame: abs(lightness(theme[blame]) - lightness(theme["background"])) for blame in palette.BLAME_COLOURS}
    assert max(contrast, key=contrast.get) == "infra"


def test_the_author_chooses_the_systems_their_order_their_colours_and_the_axis(story):
    chart = story.chart(
        "leaderboard", systems=[LARGE, MINI], order=[MINI], colors={MINI: "tomato"}, domain=(0.3, 0.8), note=False
    )
    texts = Picture(chart).texts
    assert [text for text in texts if " / " in text] == [MINI, LARGE] and not any("Policy" in text for text in texts)
    assert colours(chart)[MINI] == "tomato" and scale(chart, "x") == [0.3, 0.8]
    assert "cuts off" in chart.description and "Only 2 of 4 systems" in chart.description
    assert "†" not in chart.description


def test_the_command_line_overrides_one_charts_settings_which_override_the_shared_ones(story, tmp_path):
    store = shutil.copytree(story.path, tmp_path / "store")
    (config := tmp_path / "evalsift.toml").write_text(
        f'[charts]\ntheme = "dark"\ntop = 1\nfont_size = 9\ncolors = {{"{LARGE}" = "teal"}}\n'
        '[charts.leaderboard]\ntop = 3\nwidth = "10cm"\n'
    )
    words = ["--font-size", "10", "--order", "name", "--colors", f"{MINI}=#123456", "--note", "--config", config]
    assert cli("chart", "leaderboard", "--out", tmp_path / "c.json", "--store", store, *words).code == 0
    spec = json.loads((tmp_path / "c.json").read_text(encoding="utf-8"))
    assert spec["width"] == pytest.approx(283.46, abs=0.01) and "first 3 of 4" in " ".join(spec["title"]["text"])
    assert (spec["config"]["background"], spec["config"]["text"]["fontSize"]) == (
        palette.THEMES["dark"]["background"],
        10,
    )
    assert spec["config"]["range"]["category"][2:] == ["teal", "#123456"]
    config.write_text("[charts]\ncolours = {}")
    assert "Did you mean 'colors'" in cli("chart", "blame", "--store", store, "--config", config).err


def test_a_system_keeps_its_colour_whatever_else_is_shown(story):
    def shades(name, **options):
        return {key.split("\n")[-1]: shade for key, shade in colours(story.chart(name, **options)).items()}

    everyone = shades("pass-at-k")
    assert len(set(everyone.values())) == 3
    assert shades("budget-curve", systems=[MINI], policy="as-run") == {MINI: everyone[MINI]}
    assert shades("ranks")[LARGE] == everyone[LARGE]


def test_altair_can_resize_and_recolour_a_chart(story):
    chart = story.chart("leaderboard", width="one-column").properties(width=500, height=200)
    svg = vl_convert.vegalite_to_svg(chart.configure_range(category=["#abcdef", "white"]).to_dict())
    assert 'fill="#abcdef"' in svg and 'stroke="#abcdef"' in svg and palette.THEMES["light"]["score"] not in svg
    assert float(ET.fromstring(svg).get("width")) == 500


def test_a_font_that_is_missing_does_not_lose_the_text(story, tmp_path):
    for name, font in (("missing.png", "No Such Font"), ("default.png", None)):
        save(story.chart("blame", font=font), tmp_path / name, ppi=36)
    assert (tmp_path / "missing.png").read_bytes() == (tmp_path / "default.png").read_bytes()


def test_dots_get_an_axis_that_fits_and_bars_start_at_zero(story):
    ticks = [text for text in Picture(story.chart("leaderboard", top=2)).texts if re.fullmatch("[0-9]+%", text)]
    assert (ticks[0], ticks[-1]) in (("50%", "90%"), ("50%", "95%"))
    assert scale(story.chart("blame", top=2), "x") == [0, 1]


def test_the_ranks_chart_follows_each_policy_and_names_the_movers(story, crowd):
    ranks = {(each["name"], each["policy"]): each["rank"] for each in marks(story.chart("ranks"), "point")}
    assert (ranks[LARGE, "as-run"], ranks[LARGE, "exclude-infra"]) == (2, 1)
    chart = crowd.chart("ranks", width="two-column")
    spans = crowd.report("sensitivity").group_by("system").agg(span=pl.col("rank").max() - pl.col("rank").min())
    named = {each["system_name"] for each in marks(chart, "point")}
    assert len(named) == len(set(colours(chart).values())) == 6
    assert sum("instruct" in text for text in Picture(chart).texts) == 6
    is_named = pl.col("system").is_in(named)
    assert spans.filter(is_named)["span"].min() >= spans.filter(~is_named)["span"].max()


def test_the_differences_chart_draws_what_compare_says(story):
    chart, direct = story.chart("differences"), story.compare(MINI, LARGE).row(0, named=True)
    dots = {each["name"]: each for each in marks(chart, "point")}
    assert dots[MINI]["score"] == pytest.approx(100 * direct["difference"])
    assert (dots[MINI]["kind"], dots["pilot / boreal-pro"]["kind"]) == ("more than chance", "could be chance")
    line = [each for each in marks(chart, "rule") if "low" in each][-1]
    assert (line["low"], line["high"]) == pytest.approx((100 * direct["ci_low"], 100 * direct["ci_high"]))


def test_the_frontier_names_every_point_or_in_a_crowd_its_own(crowd):
    def key(chart):
        return [text for text in Picture(chart).texts if re.match("[A-Z]: ", text)]

    few = crowd.chart("frontier", top=22, width="one-column")
    assert len(set(key(few))) == len(marks(few, "point")) > 12
    everyone = crowd.chart("frontier", width="one-column")
    assert len(key(everyone)) == crowd.report("frontier")["is_pareto"].sum()
    assert "Only the frontier's points are named" in everyone.description


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("tier = 'hard' and (label in ('ops', 'data'))", "whose tier is hard and whose label is ops or data"),
        ("tier = 'hard' or tier like 'e%'", "a selection of 120 of the 180 trials"),
    ],
)
def test_a_caption_gives_no_sql(story, where, words):
    caption = story.chart("blame", where=where).description
    assert words in caption and "'" not in caption


def test_a_caption_states_the_weighting_that_was_used(story):
    assert "tasks weighted equally" in story.chart("pass-at-k", weight="trial").description
    assert "trials pooled" in story.chart("leaderboard", weight="trial").description


def test_an_attribute_called_score_can_name_the_rows(tmp_path):
    (tmp_path / "t.csv").write_text("system,task_id,reward\na,x,1\na,y,0")
    (tmp_path / "tasks.csv").write_text("task_id,score\nx,plain\ny,tricky")
    store = evalsift.ingest(tmp_path / "t.csv", tmp_path / "store", tasks=tmp_path / "tasks.csv")
    dots = marks(store.chart("leaderboard", by="score"), "point")
    assert {each["name"]: each["score"] for each in dots} == {"score plain": 1, "score tricky": 0}


def test_markup_in_a_name_is_drawn_as_text(hostile):
    picture = Picture(hostile.chart("leaderboard"))
    assert "</script>" in picture.text and "<img" not in picture.svg


@pytest.mark.parametrize("name", ["tier-labels", "frontier", "tokens", "pass-at-k", "outages"])
def test_a_chart_with_no_data_says_what_is_missing(hostile, name):
    with pytest.raises(EvalsiftError, match=f"nothing to draw in the {name} chart: .+"):
        hostile.chart(name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("leaderbord", {}, "Did you mean 'leaderboard'"),
        ("blame", {"width": "huge"}, "one-column"),
        ("blame", {"top": 0}, "--top"),
        ("blame", {"systems": "pilot / aurora"}, "Did you mean 'pilot / aurora-large'"),
        ("blame", {"colors": {"infra": "url(x)"}}, "no colour"),
        ("blame", {"theme": "neon"}, "light or dark"),
        ("leaderboard", {"domain": (30, 70)}, "from 0 to 1"),
        ("leaderboard", {"domain": "0.7,0.3"}, "low end"),
        ("blame", {"k": 3}, "no option --k"),
        ("blame", {"policy": "strcit"}, "Did you mean 'strict'"),
    ],
)
def test_wrong_usage_says_what_is_right(story, name, options, message):
    with pytest.raises(UsageError, match=message):
        story.chart(name, **options)


def test_the_command_writes_the_format_of_the_suffix_and_lists_the_charts(story, tmp_path):
    for suffix, start in {"png": b"\x89PNG", "json": b"{"}.items():
        out = tmp_path / "new" / f"chart.{suffix}"
        assert cli("chart", "leaderboard", "--out", out, "--store", story.path, "--interval", "wilson").code == 0
        assert out.read_bytes().startswith(start)
    assert "Wilson" in json.loads(out.read_text())["description"]
    assert cli("chart", "leaderboard", "--out", "chart.gif", "--store", story.path).code == 2
    assert (
        cli("chart", "blame", "--out", EXAMPLES / "harbor" / "tinker-cirrus-1" / "c.png", "--store", story.path).code
        == 2
    )
    assert [line.split()[0] for line in cli("chart").out.splitlines()] == list(CHARTS)


def test_each_benchmarks_rewards_are_shaded_on_their_own_scale(assorted):
    spec = specification(assorted.chart("tasks", where="benchmark in ('credit', 'errors')"))
    domains = re.findall(r'"domain": (\[[^]]*\]), "range": "heatmap"', json.dumps(spec))
    assert sorted(map(json.loads, domains)) == [[0.2, 0.87], [2, 20.07]]
    assert spec["resolve"]["scale"]["fill"] == "independent"
