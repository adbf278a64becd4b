"""The figures of the table of results: what they draw, and that it can be read."""

import re
from io import BytesIO
from itertools import combinations, pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.files.study import read_study
from delphi.protocol.plan import Plan
from delphi.questions.scales import Scale
from delphi.reports.figures import palette
from delphi.reports.figures.bars import diverging_bars
from delphi.reports.figures.canvas import NARROW, WIDE
from delphi.reports.figures.catalogue import Catalogue
from delphi.reports.figures.planes import steps_apart
from delphi.reports.figures.text import SIZE, width_of, wrapped
from delphi.reports.report import Report
from delphi.reports.results.table import ResultsTable
from tests.support.designs import FOLDER
from tests.support.results import simulated_report

SVG = "{http://www.w3.org/2000/svg}"
LEADS = {
    "appropriateness": "heat-map",
    "content-validity": "heat-map",
    "core-outcome-set": "answers",
    "foresight": "heat-map",
    "policy": "heat-map",
    "research-priorities": "ranks",
    "survival": "curve",
    "threatened-birds": "heat-map",
}
# Machado, Oliveira and Fernandes (2009), at full severity: protanopia and deuteranopia.
COLOUR_BLINDNESS = [
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
]


def words_of(figure):
    return [each.text for each in fromstring(figure.standalone).iter(f"{SVG}text")]


def assert_legible(figure):
    """Assert that no level text leaves the figure or runs into another, in the widest likely font."""
    boxes = []
    for each in fromstring(figure.standalone).findall(f"{SVG}text"):
        size, y = float(each.get("font-size", SIZE)), float(each.get("y"))
        width = width_of(each.text, size, bold=bool(each.get("font-weight")))
        left = float(each.get("x")) - width * {None: 0, "middle": 0.5, "end": 1}[each.get("text-anchor")]
        assert -1 <= left <= figure.width + 1 - width and 0 < y < figure.height, each.text
        boxes.append((left, left + width, y - 0.75 * size, y, each.text))
    for a, b in combinations(boxes, 2):
        assert a[1] <= b[0] + 1 or b[1] <= a[0] + 1 or a[3] <= b[2] or b[3] <= a[2], (a[4], b[4])


def table_of(ratings, **plan):
    """Make the table of one round, from each item's ratings."""
    rows = [
        {"expert": f"E{k}", "item": id, "rating": r} for id, own in ratings.items() for k, r in enumerate(own)
    ]
    judgments = tabulate(pd.DataFrame(rows), Plan.model_validate(plan))
    return ResultsTable.of(Report("Study", "coordinator", judgments, summarise(judgments)))


@pytest.mark.parametrize(("design", "lead"), LEADS.items())
def test_a_design_leads_with_its_usual_figure_and_each_kind_is_legible(tmp_path, design, lead):
    (tmp_path / "panel.csv").write_text("email\na@example.org\n")
    (tmp_path / "study.toml").write_bytes((FOLDER / f"{design}.toml").read_bytes())
    protocol = read_study(tmp_path / "study.toml")[0]
    catalogue = Catalogue(ResultsTable.of(simulated_report(protocol, most=20)))
    assert catalogue.kinds[0] == lead
    for chart in catalogue.leading:
        assert_legible(chart.draw(WIDE))
        assert_legible(chart.draw(NARROW))


def test_every_kind_of_question_has_its_rows_and_figures():
    options = {"options": ["Tea", "Milk", "Water"]}
    kinds = {"ranking": options, "multiple-choice": options, "choice": options, "quantiles": {"min": 0}}
    kinds |= {kind: {} for kind in ("yes-no", "event", "estimate", "text")}
    items = [{"id": kind, "kind": kind, "text": kind, **own} for kind, own in kinds.items()]
    table = ResultsTable.of(report := simulated_report(Plan.model_validate({"items": items})))
    assert [row.item for row in table.rows] == ["ranking"] * 3 + ["multiple-choice"] * 3 + list(kinds)[2:]
    rows = {row.item: row for row in table.rows}
    assert rows["event"].value() == approx(100 * report.analysis.item("event").median)
    assert rows["quantiles"].last.high == report.analysis.item("quantiles").headline.p95
    assert sum(row.value() for row in table.rows[:3]) == approx(1 + 2 + 3)
    assert Catalogue(table, table.rows[:3]).kinds == ["ranks", "groups", "rounds"]
    for chart in [*Catalogue(table).charts(), *Catalogue(table.for_group("A")).leading]:
        assert_legible(chart.draw(NARROW))


def test_a_rankings_options_have_intervals_that_follow_the_binomial():
    """Tea leads Milk by 6 to 4, so a resample reverses them 17% of the time. Water is always last."""
    item = {"id": "drink", "kind": "ranking", "text": "Order them", "options": ["Tea", "Milk", "Water"]}
    orders = [("Tea", "Milk", "Water")] * 6 + [("Milk", "Tea", "Water")] * 4
    rows = [
        {"expert": f"E{k}", "item": "drink", "option": option, "rank": rank}
        for k, order in enumerate(orders)
        for rank, option in enumerate(order, 1)
    ]
    judgments = tabulate(pd.DataFrame(rows), Plan.model_validate({"items": [item]}))
    table = ResultsTable.of(Report("Study", "coordinator", judgments, summarise(judgments)))
    assert [row.summary(row.last) for row in table.rows] == ["Rank 1 (1–2)", "Rank 2 (1–2)", "Rank 3 (3–3)"]
    figure = Catalogue(table).leading[0].draw()
    assert {"1.40", "1 (1–2)", "3 (3–3)"} <= set(words_of(figure))
    assert "Kendall’s W is 0.76" in figure.note  # The rank sums 14, 16 and 30 give 12 × 152 / (100 × 24).


def test_several_curves_are_titled_with_the_question_that_they_share():
    items = [
        {"id": f"{care}{n}", "kind": "estimate", "text": f"With {care}, how many live {n} years?"}
        | {"tags": [f"years: {n}", f"Care: {care}"]}
        for care in ("drugs", "surgery")
        for n in (1, 10)
    ]
    orders = [{"factor": "years", "should_not": "rise"}]
    plan = Plan.model_validate({"items": items, "orders": orders})
    figure = Catalogue(ResultsTable.of(simulated_report(plan, rounds=1))).charts("curve")[0].draw()
    assert figure.title == "With …, how many live … years?"


def test_groups_side_by_side_keep_an_item_that_only_one_group_answered():
    asked = {"Pain": "AB", "Cost": "A"}
    rows = [
        {"expert": f"{group}{k}", "group": group, "item": id, "rating": 8}
        for id, groups in asked.items()
        for group in groups
        for k in range(5)
    ]
    plan = Plan.model_validate({"items": [{"id": id, "kind": "rating", "text": id} for id in asked]})
    judgments = tabulate(pd.DataFrame(rows), plan)
    table = ResultsTable.of(Report("Study", "coordinator", judgments, summarise(judgments)))
    assert {"1. Pain", "2. Cost", "–"} <= set(words_of(Catalogue(table).charts("groups")[0].draw()))


def test_a_bar_diverges_from_the_middle_of_the_scale():
    item = {"id": "a", "kind": "rating", "text": "Pain & <b>", "scale": "1-5", "domain": "Symptoms"}
    figure = diverging_bars(table_of({"a": [1, 3, 3, 4, 4, 4, 5, 5, 5, 5]}, items=[item]).rows)
    drawn = re.findall(r'M([\d.]+) [\d.]+h([\d.]+)v12\.0[^>]*fill="(#\w+)" stroke', figure.shapes)
    starts, lengths = (np.array([float(each[k]) for each in drawn]) for k in (0, 1))
    zero = float(re.search(rf'd="M([\d.]+) [^"]*" fill="none" stroke="{palette.MUTED}"', figure.shapes)[1])
    assert lengths / lengths.sum() == approx([0.1, 0.2, 0.3, 0.4], abs=0.002)
    assert starts[1] + lengths[1] / 2 == approx(zero, abs=0.2)
    assert {"Symptoms", "1. Pain & <b>", "70%", "10", "Consensus in"} <= set(words_of(figure))


@pytest.mark.parametrize("scale", ["0-1", "-3-3", "0-100"])
def test_any_scale_wording_and_label_fits(scale):
    wordings = ["word " * 900, "长" * 300, "W" * 200, "ألم في الركبة\x07"]
    items = [
        {"id": f"i{k}", "kind": "rating", "text": text, "scale": scale, "domain": text[:200]}
        for k, text in enumerate(wordings)
    ]
    rule = {"in": "median >= 1", "in_label": "Wholeheartedly recommended by most members of the panel"}
    groups = [f"The members of the {name} national association" for name in ("first", "second", "third")] * 3
    report = simulated_report(Plan.model_validate({"items": items, "rule": rule}), groups=groups)
    catalogue = Catalogue(ResultsTable.of(report))
    assert catalogue.kinds == ["answers", "groups", "rounds", "outcomes"]
    for chart in catalogue.charts():
        assert_legible(chart.draw(WIDE))
        assert_legible(chart.draw(NARROW))


def test_many_items_are_drawn_once_each_in_parts_that_fit_a_page():
    items = [
        {"id": f"i{k}", "kind": "rating", "text": f"Item {k}", "domain": f"D{k % 3}"} for k in range(120)
    ]
    table = table_of({each["id"]: [k % 9 + 1] * 3 for k, each in enumerate(items)}, items=items)
    parts = [chart.draw() for chart in Catalogue(table).charts("answers")]
    named = [words for part in parts for words in words_of(part) if ". Item" in words]
    assert sorted(named) == sorted(f"{k + 1}. Item {k}" for k in range(120))
    assert len(parts) == 3 and all(part.height / part.width * part.millimetres < 240 for part in parts)


def test_a_png_is_180_mm_wide_at_300_dpi_and_has_its_words():
    figure = diverging_bars(
        table_of({"a": [7, 8, 9]}, items=[{"id": "a", "kind": "rating", "text": "Pain"}]).rows
    )
    image = Image.open(BytesIO(figure.png()))
    assert image.info["dpi"] == approx((300, 300), abs=0.01) and image.width == approx(
        180 / 25.4 * 300, abs=1
    )
    label = next(each for each in fromstring(figure.standalone).iter(f"{SVG}text") if each.text == "1. Pain")
    y = float(label.get("y")) * image.width / WIDE
    assert image.convert("L").crop((0, y - 25, 100, y)).getextrema()[0] < 80


def lightness(colour, vision):
    srgb = np.array([int(colour[k : k + 2], 16) for k in (1, 3, 5)]) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt([0.2126, 0.7152, 0.0722] @ (np.array(vision) @ linear).clip(0)) - 16


@pytest.mark.parametrize("vision", [np.eye(3), *COLOUR_BLINDNESS])
def test_colours_differ_in_lightness_alone_for_every_reader(vision):
    for a, b in [*combinations(palette.VERDICTS.values(), 2), *pairwise(palette.CATEGORIES)]:
        assert abs(lightness(a, vision) - lightness(b, vision)) > 15, (a, b)
    for points in (4, 5, 7):
        for a, b in pairwise(palette.point_colours(Scale(min=1, max=points))):
            assert abs(lightness(a, vision) - lightness(b, vision)) > 6, (a, b)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aiW长 -/", max_size=80), st.integers(30, 200))
def test_wrapping_keeps_every_letter_within_the_width(words, width):
    lines = wrapped(words, width, 100)
    assert "".join(lines).replace(" ", "") == words.replace(" ", "")
    assert max(map(width_of, lines)) <= width + 1e-3


def test_a_curves_steps_are_the_words_that_differ():
    wordings = [f"Alive after {n} years?" for n in ("2", "2.5", "20")]
    assert steps_apart(wordings) == (["2", "2.5", "20"], "Alive after … years?")
