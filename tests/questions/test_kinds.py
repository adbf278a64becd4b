"""Every kind of question, from its form to the analysis of its export."""

import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from delphi.analysis.families.quantities.answer_interpretation import interpret_answer
from delphi.cli import main
from delphi.questions import KINDS
from delphi.questions.base import EntryError
from delphi.questions.quantity import Quantity
from delphi.reports.charts.own import picture
from delphi.workflow.answers.results.summaries import report_on
from tests.support.data.sample_items import EXAMPLES, item, typed
from tests.support.installation import Installation


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three give the examples' answers and one is outside their field. Then round 2 opens."""
    folder = tmp_path_factory.mktemp("kinds")
    installation = Installation(folder / "data").create(items=[item(kind) for kind in KINDS]).open(1)
    blank = installation.expert(0).page
    for person in range(3):
        installation.answer(person, typed(*KINDS))
    installation.answer(3, {f"{kind}.unable": "yes" for kind in KINDS if issubclass(KINDS[kind], Quantity)})
    filled = installation.expert(0).page
    export = installation.close(1).open(2).export()
    export.to_csv(folder / "table.csv", index=False)
    printed = CliRunner().invoke(main, ["analyze", str(folder / "table.csv"), "--format", "json"])
    assert printed.exit_code == 0, printed.output
    with installation.site.db.read() as db:
        frozen = report_on(installation.site, db, installation.study, 1, "coordinator").analysis
    analysed = {result["item"]: result for result in json.loads(printed.stdout)["items"]}
    yield SimpleNamespace(
        installation=installation, blank=blank, filled=filled, export=export, frozen=frozen, analysed=analysed
    )
    installation.site.db.close()


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_asked_read_refilled_and_analysed(study, kind):
    question = KINDS[kind].model_validate(item(kind))
    fields = EXAMPLES[kind][1] | ({"supposed": "20"} if kind == "conditional" else {})
    answer = question.read(fields)
    assert question.read({}) is None
    assert question.fill(answer) == fields
    assert json.loads(json.dumps(answer)) == answer

    names = {f"{kind}.{name}" for name in question.field_names}
    assert names <= study.blank.questionnaire.names
    assert not any(study.blank.questionnaire.values.get(name) for name in names), "no starting value"
    assert typed(kind).items() <= study.filled.questionnaire.values.items()

    frozen, analysed = study.frozen.item(kind).model_dump(mode="json"), study.analysed[kind]
    assert (analysed["kind"], analysed["n"]) == (question.family, 3)
    for figure in ("n", "unable", "median", "consensus", "pools"):
        assert analysed.get(figure) == frozen.get(figure)
    if isinstance(question, Quantity):
        assert analysed["unable"] == 1
        said = interpret_answer(question, answer)
        assert all(sentence in study.filled.text for sentence in said.sentences)
        if question.family == "quantity":
            assert analysed["pools"]["linear"]["p50"] == pytest.approx(said.curve.p50, rel=1e-4)
    assert f"round 1: {question.describe(answer)}" in study.installation.expert(0).page.text


def test_feedback_draws_each_own_curve_over_the_panels(study):
    curves = sum(kind.family == "quantity" for kind in KINDS.values())
    assert study.installation.expert(0).page.html.count("dashed: the panel") == curves
    assert "dashed: the panel" not in study.installation.expert(3).page.html


def test_keeping_every_answer_needs_no_script(study):
    kinds = [kind for kind in KINDS if issubclass(KINDS[kind], Quantity)]
    study.installation.answer(1, {f"{kind}.keep": "yes" for kind in kinds})
    assert typed(*kinds).items() <= study.installation.expert(1).page.questionnaire.values.items()


def test_an_export_keeps_what_was_typed(study):
    mine = study.export[study.export.expert == study.export[study.export.item == "text"].expert.iloc[0]]

    def cells(kind, *columns):
        return mine.loc[mine.item == kind, list(columns)].to_numpy().astype(float).tolist()

    assert cells("roulette", "value", "probability", "chips", "chips_total") == [
        [0, 0, 0, 10],
        [20, 0, 0, 10],
        [40, 0.3, 3, 10],
        [60, 0.9, 6, 10],
        [80, 1, 1, 10],
        [100, 1, 0, 10],
    ]
    assert cells("probabilities", "value", "probability", "chance") == [
        [10, 0.1, 10],
        [20, 0.505, 40.5],
        [40, 0.9, 39.5],
    ]
    assert cells("four-step", "lower", "best", "upper", "confidence") == [[4, 20, 52, 80]]
    assert cells("four-step", "raw_lower", "raw_upper", "raw_confidence", "clipped") == [[10, 40, 50, 0]]
    assert cells("proportion", "mean", "sample_size")[0] == [30, 40]
    assert cells("conditional", "given_value")[0] == [20]
    assert cells("event", "value") == [[0.35]]


NUMBERS = st.sampled_from(
    ["0", "1", "2", "5", "10", "50", "100", "0.3", "1e-300", "1e99", "-4", "99.9999999"]
)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if issubclass(KINDS[kind], Quantity)])
@given(data=st.data())
def test_whatever_is_typed_is_explained_or_drawn(kind, data):
    question = KINDS[kind].model_validate(item(kind))
    names = list(getattr(question, "points", EXAMPLES[kind][1]))
    texts = data.draw(st.lists(NUMBERS, min_size=len(names), max_size=len(names)))
    if data.draw(st.booleans()):
        texts.sort(key=float)
    fields = dict(zip(names, texts, strict=True)) | {"supposed": "1"}
    try:
        answer = question.read(
            fields | data.draw(st.dictionaries(st.sampled_from(names), st.text(), max_size=1))
        )
    except EntryError as error:
        assert set(error.messages) <= {*names, "total"} and all(error.messages.values())
        return
    assert answer is None or question.read(question.fill(answer)) == answer
    if said := interpret_answer(question, answer):
        assert "nan" not in f"{picture(question, said)} {said.sentences}"
