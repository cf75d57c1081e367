"""The charts, checked on what they render."""

import itertools
import json
import re
import xml.etree.ElementTree as ET

import altair as alt
import pytest
import vl_convert

import evalsift
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present import palette
from evalsift.present.charts import CHARTS
from evalsift.present.charts.files import specification
from evalsift.present.charts.theme import SIZES
from support import EXAMPLES, cli

OPTIONS = {"confusion": {"columns": "blame"}, "file-activity": {"watch": "/app", "working_directory": "/app"}}
WHATEVER_THE_POLICY = ("ranks", "blame", "causes", "tokens", "outages", "file-activity")
SVG = "{http://www.w3.org/2000/svg}"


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
    assert picture.width == pytest.approx(SIZES["one-column"].width, rel=0.04)
    assert "aurora-large" in picture.text and "Policy:" not in picture.text
    assert ("Policy: exclude-infra" in chart.description) == (name not in WHATEVER_THE_POLICY)
    assert ("cirrus-1" in picture.text) == ("cirrus-1 †" in picture.text) == ("† Invalid" in chart.description)
    layers = json.dumps({key: part for key, part in specification(chart).items() if key != "config"})
    assert not re.search(r'"#[0-9a-f]{6}"|"white"|"scale": null', layers)
    assert "NaN" not in picture.svg and "undefined" not in picture.text and "null" not in picture.text


@pytest.mark.parametrize("name", ["leaderboard", "tasks", "frontier", "tokens", "pass-at-k", "budget-curve"])
def test_charts_keep_their_width_with_75_long_names_and_missing_usage(crowd, name):
    picture = Picture(crowd.chart(name, width="two-column"))
    assert picture.width == pytest.approx(SIZES["two-column"].width, rel=0.04)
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
    assert {"declare_infeasible", "• 100% (4)", "100% (6)"} <= set(picture.texts)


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


def test_markup_in_a_name_is_drawn_as_text(hostile):
    picture = Picture(hostile.chart("leaderboard"))
    assert "</script>" in picture.text and "<img" not in picture.svg


@pytest.mark.parametrize("name", ["confusion", "tier-labels", "frontier", "tokens", "pass-at-k", "outages"])
def test_a_chart_with_no_data_says_what_is_missing(hostile, name):
    with pytest.raises(EvalsiftError, match=f"nothing to draw in the {name} chart: .+"):
        hostile.chart(name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("leaderbord", {}, "Did you mean 'leaderboard'"),
        ("blame", {"width": "huge"}, "one-column"),
        ("blame", {"top": 0}, "--top"),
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
