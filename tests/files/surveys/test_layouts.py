"""One study is written in every layout. Each is read to the same table, or stops with a question.

$LAYOUT_RUNS makes the search longer.
"""

import csv
import os
import random
from dataclasses import dataclass
from statistics import mean, median_low, quantiles

import pytest
from openpyxl import Workbook

from tests.support.commands import offers, run, table_of

# The words for expert, item, round and rating; a title; the names of statistics; and items.
LANGUAGES = [
    (
        "Expert|Statement|Round|Score",
        "Knee study",
        "Median|Mean|Max|N",
        "Pain|Walk on the first day|Sleep|Use a drain|Scar|Mood",
    ),
    (
        "Experto|Enunciado|Ronda|Nota",
        "Estudio",
        "Mediana|Promedio|Máximo|Casos",
        "Dolor|Caminar pronto|Sueño|Usar un drenaje|Cicatriz|Ánimo",
    ),
    (
        "Vastaaja|Väite|Kierros|Arvio",
        "Tutkimus",
        "Mediaani|Keskiarvo|Suurin|Määrä",
        "Kipu|Kävely heti|Uni|Dreenin käyttö|Arpi|Mieliala",
    ),
    (
        "Эксперт|Пункт|Этап|Оценка",
        "Опрос",
        "Медиана|Среднее|Максимум|Число",
        "Боль|Ранняя ходьба|Сон|Дренаж раны|Рубец|Настроение",
    ),
    ("回答者|項目|回|評価", "膝の調査", "中央値|平均|最大|人数", "痛み|早期歩行|睡眠|ドレーン|傷跡|気分"),
]
NAMES = ["Ana Ruiz", "Bo Kim", "Cy Ore", "Di Rao", "Eli Roth", "Fay Wu", "Gus Berg", "Hal Dahl", "Ida Aho"]
STATISTICS = [median_low, lambda values: round(mean(values), 2), max, len]


@dataclass
class Study:
    rng: random.Random

    def __post_init__(self):
        rng = self.rng
        words, self.title, statistics, items = rng.choice(LANGUAGES)
        self.who, self.what, self.when, self.score = words.split("|")
        self.items = rng.sample(items.split("|"), rng.randint(3, 6))
        name = rng.choice(["E{}".format, "{:03}".format, str, lambda n: NAMES[n - 1]])
        self.experts = [name(n) for n in range(1, rng.randint(5, 9) + 1)]
        self.is_named = self.experts[0] in NAMES
        self.statistics = [*zip(statistics.split("|"), STATISTICS, strict=True)][
            : rng.choice([0, 0, 1, 2, 4])
        ]
        self.ratings = {
            (r, e, i): rng.randint(1, 9) for r in (1, 2) for e in self.experts for i in self.items
        }

    def summed_up(self, rows):
        """Below names, only a gap can tell a summary from one more person."""
        columns = [*zip(*rows, strict=True)][1:]
        sums = [[label, *map(statistic, columns)] for label, statistic in self.statistics]
        return [*rows, *[[]] * bool(sums and (self.is_named or self.rng.random() < 0.5)), *sums]

    def row(self, round, expert):
        return [self.ratings[round, expert, item] for item in self.items]

    def wide(self, round):
        return [[self.who, *self.items], *self.summed_up([[e, *self.row(round, e)] for e in self.experts])]

    def turned(self, round):
        rows = [[item, *(self.ratings[round, e, item] for e in self.experts)] for item in self.items]
        return [[self.what, *self.experts], *rows]

    def long(self):
        return [
            [self.who, self.when, self.what, self.score],
            *([e, r, i, n] for (r, e, i), n in self.ratings.items()),
        ]

    def round_column(self):
        rows = [[expert, round, *self.row(round, expert)] for round in (1, 2) for expert in self.experts]
        return [[self.who, self.when, *self.items], *rows]

    def stacked(self):
        header, rows = (
            [self.who, *self.items],
            {r: [[e, *self.row(r, e)] for e in self.experts] for r in (1, 2)},
        )
        return [header, *rows[1], [], [f"{self.when} 2"], header, *rows[2]]

    def side_by_side(self):
        rows = self.summed_up([[e, *self.row(1, e), *self.row(2, e)] for e in self.experts])
        if self.rng.random() < 0.5:
            return [[self.who, *(f"{item} R{round}" for round in (1, 2) for item in self.items)], *rows]
        above = [cell for round in (1, 2) for cell in [f"{self.when} {round}", *[""] * (len(self.items) - 1)]]
        return [[self.who, *above], ["", *self.items, *self.items], *rows]

    def column_a_choice(self, round):
        points = range(1, 10)
        above = [item if point == 1 else "" for item in self.items for point in points]
        rows = [
            [e, *(n if n == point else "" for n in self.row(round, e) for point in points)]
            for e in self.experts
        ]
        return [[self.who, *above], ["", *[*points] * len(self.items)], *rows]

    def with_unfamiliar_summaries(self, round):
        """No gap, familiar name or unusual label marks these rows."""
        rows = [[e, *self.row(round, e)] for e in self.experts]
        columns = [*zip(*rows, strict=True)][1:]
        sums = [
            ["P25", *(quantiles(column, method="inclusive")[0] for column in columns)],
            ["7-9", *(f"{100 * mean(n > 6 for n in column):.0f}" for column in columns)],
        ]
        return [[self.who, *self.items], *rows, *sums]

    def with_background(self, round):
        """A question about the expert, answered in small numbers, interrupts the numbered items."""
        rows = [[e, *self.row(round, e)] for e in self.experts]
        rows = [[*row[:2], self.rng.randint(1, 6), *row[2:]] for row in rows]
        return [[self.who, self.items[0], self.title, *self.items[1:]], *rows]

    def coded(self, experts=None):
        """Give the items unfamiliar codes, and the experts these names."""
        items = {item: f"K{n}" for n, item in enumerate(self.items, 1)}
        names = dict(zip(self.experts, experts or self.experts, strict=False))
        self.ratings = {(r, names[e], items[i]): n for (r, e, i), n in self.ratings.items()}
        self.items, self.experts = [*items.values()], [*names.values()]
        return self


LAYOUTS = {
    "unfamiliar summaries": lambda study: [[study.with_unfamiliar_summaries(r)] for r in (1, 2)],
    "a background question": lambda study: [[study.coded().with_background(r)] for r in (1, 2)],
    "coded items in rows": lambda study: [[study.coded(NAMES).turned(r)] for r in (1, 2)],
    "a file a round": lambda study: [[study.wide(1)], [study.wide(2)]],
    "a sheet a round": lambda study: [[study.wide(1), study.wide(2)]],
    "items in rows": lambda study: [[study.turned(1)], [study.turned(2)]],
    "items in rows, a sheet a round": lambda study: [[study.turned(1), study.turned(2)]],
    "long": lambda study: [[study.long()]],
    "a column of rounds": lambda study: [[study.round_column()]],
    "rounds below one another": lambda study: [[study.stacked()]],
    "rounds side by side": lambda study: [[study.side_by_side()]],
    "a column a choice": lambda study: [[study.column_a_choice(1)], [study.column_a_choice(2)]],
}


def written(study, files, folder):
    rng = study.rng
    above, separator = rng.choice([[], [], [[study.title]], [[study.title], []]]), rng.choice(",;\t")
    for number, sheets in enumerate(files):
        if sheets[1:] or rng.random() < 0.2:
            book = Workbook()
            book.active.append([study.title])
            for round, rows in enumerate(sheets, 1):
                sheet = book.create_sheet(f"{study.when} {round}")
                for row in [*above, *rows]:
                    sheet.append([None if cell == "" else cell for cell in row])
            book.save(path := folder / f"{number}.xlsx")
        else:
            with (path := folder / f"{number}.csv").open("w", encoding="utf-8", newline="") as out:
                csv.writer(out, delimiter=separator).writerows([*above, *sheets[0]])
        yield path


def ratings_in(result):
    cells = {(int(r["round"]), r["expert"], r["item"]): r.get("rating", "") for r in table_of(result)}
    return {key: int(cell) if cell.isdecimal() else cell for key, cell in cells.items()}


def leads_to(expected, arguments, questions=4):
    """Whether pasting printed options, question after question, can give the expected table."""
    if (result := run(*arguments)).exit_code == 0:
        return ratings_in(result) == expected
    return questions and any(
        leads_to(expected, [*arguments, *more], questions - 1) for more in offers(result).values()
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_layout_is_misread_and_every_question_has_a_right_answer(layout, tmp_path):
    for seed in range(int(os.environ.get("LAYOUT_RUNS", "15"))):
        study = Study(random.Random(f"{layout} {seed}"))
        arguments = ["convert", *written(study, files := LAYOUTS[layout](study), tmp_path)]
        assert leads_to(study.ratings, arguments), (seed, files[0][0], run(*arguments).stderr)


@pytest.mark.parametrize("seed", range(5))
def test_a_clean_sheet_with_coded_ids_needs_no_options_in_any_language(seed, tmp_path):
    for n in range(int(os.environ.get("LAYOUT_RUNS", "10"))):
        study = Study(random.Random(f"{seed} {n}"))
        if not study.is_named:
            study.statistics = []
            result = run("convert", *written(study, [[study.wide(1)]], tmp_path))
            assert result.exit_code == 0, (study.wide(1), result.stderr)
            assert ratings_in(result) == {key: n for key, n in study.ratings.items() if key[0] == 1}


@pytest.mark.parametrize("last", ["Ida Aho", "E9"])
def test_a_last_expert_who_happens_to_give_the_medians_of_three_items_is_not_asked_about(last, tmp_path):
    names = NAMES[:8] if last in NAMES else [f"E{n}" for n in range(1, 9)]
    ratings = ["5,2,9", "6,3,8", "7,4,4", "7,5,6", "7,5,7", "8,6,6", "9,7,3", "4,8,2"]
    rows = ["Expert,Pain,Sleep,Mood", *map(",".join, zip(names, ratings, strict=True)), f"{last},7,5,6"]
    (file := tmp_path / "round.csv").write_text("\n".join(rows))
    assert len(ratings_in(run("convert", file))) == 27


@pytest.mark.parametrize(
    ("heading", "place"),
    [
        ("{item} – {criterion}", "end"),
        ("{item} ({criterion})", "end"),
        ("{item}_{criterion}", "end"),
        ("{criterion} [{item}]", "start"),
        ("{criterion}: {item}", "start"),
    ],
)
def test_headings_can_name_an_item_and_a_criterion(heading, place, tmp_path):
    cells = [
        (i, c) for i in ("Pain - at rest", "Sleep (nightly)", "Mood") for c in ("Tärkeys", "Ease of use")
    ]
    rng, files = random.Random(heading), [tmp_path / "1.csv", tmp_path / "2.csv"]
    expected = {
        (r, f"E{n}", *cell): str(rng.randint(1, 9)) for r in "12" for n in range(1, 7) for cell in cells
    }
    for round, file in zip("12", files, strict=True):
        rng.shuffle(cells)
        rows = [
            ",".join([f"E{n}", *(expected[round, f"E{n}", *cell] for cell in cells)]) for n in range(1, 7)
        ]
        header = ",".join(["Expert", *(heading.format(item=i, criterion=c) for i, c in cells)])
        file.write_text("\n".join([header, *rows]), encoding="utf-8")
    assert f"add --criterion-at {place}" in run("convert", files[0]).stderr
    table = table_of(run("convert", *files, "--criterion-at", place))
    assert {(r["round"], r["expert"], r["item"], r["criterion"]): r["rating"] for r in table} == expected


def test_headings_that_cross_nothing_cannot_name_criteria(tmp_path):
    (file := tmp_path / "round.csv").write_text("Expert,Pain - rest,Sleep - length\nE1,4,5\nE2,6,9\nE3,7,7")
    assert "--criterion-at" not in run("convert", file).stderr
    assert "do not pair a set of items" in run("convert", file, "--criterion-at", "end").stderr


@pytest.mark.parametrize("experts", ["001,002,003", "Ana,Bo,Cy"])
def test_rows_with_unfamiliar_codes_may_be_items(experts, tmp_path):
    (file := tmp_path / "round.csv").write_text(f"Väite,{experts}\nK1,4,3,9\nK2,3,4,8\nK3,2,5,5")
    assert "not certain whether this has items in rows" in run("convert", file).stderr


def test_items_on_a_second_worded_scale_are_asked_about(tmp_path):
    first, second = ["Never", "Sometimes", "Always"], ["Hard", "Fair", "Easy"]
    rows = [[f"E{n}", *[first[n % 3]] * 3, *[second[n % 3]] * 2] for n in range(1, 7)]
    (file := tmp_path / "round.csv").write_text("\n".join(["Expert,A1,A2,A3,B1,B2", *map(",".join, rows)]))
    arguments = ["convert", file, *(part for label in first for part in ("--level", label))]
    options = next(more for meaning, more in offers(run(*arguments)).items() if "choices" in meaning)
    assert {row["item"] for row in table_of(run(*arguments, *options))} == {"A1", "A2", "A3", "B1", "B2"}
