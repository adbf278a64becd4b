"""A study's judgments table: each expert's last answer in each round, under pseudonyms."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import select
from sqlmodel import Session, col

from delphi.analysis.audience.reasons import ERASED_WORDS
from delphi.analysis.rounds.criteria import question_ids
from delphi.analysis.rounds.table import AGREED, NO_CONSENSUS, NOT_ASKED, NOT_COMPARABLE, REASON_ONLY
from delphi.protocol.study import Protocol
from delphi.questions.base import Question
from delphi.questions.quantiles import Quantiles
from delphi.questions.quantity import Quantity
from delphi.store.models.meetings import Agreement
from delphi.store.models.studies import Round, RoundState, Study
from delphi.workflow.answers.latest_answers import categorical_column, last_answers
from delphi.workflow.answers.not_asked import Omissions, omissions_of
from delphi.workflow.core.site import Site
from delphi.workflow.studies.redactions import redaction_texts, redactions_of
from delphi.workflow.studies.studies import (
    amendments_of,
    item_versions,
    later_item_versions,
    protocol_of,
    rounds_of,
    settings_in_round,
    worded_in_round,
)
from delphi.workflow.studies.unlinked_answers import aliases_of, apply_aliases

_FIRST = ["round", "expert", "group", "item", "criterion", "kind"]
_JUDGMENT = ["rating", "probability", "value", "lower", "best", "upper", "confidence", "answer"]
_LAST = ["reason", "reason_private", "item_version", "status"]
_ROWS_AT_ONCE = 20_000


def counted_answers(db: Session, protocol: Protocol, round: Round) -> pd.DataFrame:
    """Return `last_answers` in plain columns, which can be edited."""
    return last_answers(db, protocol, round).astype(object)


def commitment(protocol: Protocol, answers: pd.DataFrame, analysis: str, salt: str) -> str:
    """Return a round's fingerprint. It leaves out the experts' words, because those can be erased."""
    judged = answers["item"].isin(
        [id for id, question in protocol.questions.items() if not question.is_prose]
    )
    numeric = answers.loc[judged & (answers["answer"] != ""), ["expert", "group", "item", "answer"]]
    fingerprint = sha256(f"{salt}\n{analysis}".encode())
    for start in range(0, len(numeric), _ROWS_AT_ONCE):
        columns = (column.to_numpy().tolist() for _, column in numeric[start : start + _ROWS_AT_ONCE].items())
        fingerprint.update("\n".join(["", *map("\t".join, zip(*columns, strict=True))]).encode())
    return fingerprint.hexdigest()


def _categorical(column: "pd.Series[Any]") -> "pd.Categorical[Any]":
    if isinstance(column.array, pd.Categorical):
        return column.array
    return categorical_column(np.arange(len(column)), column.to_numpy(dtype=object))


def _place(question: Question) -> dict[str, str]:
    """Return the columns that say which question a row answers."""
    return {"item": question.item_id} | ({"criterion": question.cell.criterion} if question.cell else {})


def round_table(protocol: Protocol, number: int, answers: pd.DataFrame) -> pd.DataFrame:
    """Turn a round's answers into rows of the judgments table, all under the round's last item version.

    Each distinct answer to an item is converted only once.
    """
    given = {name: _categorical(answers[name]) for name in ("expert", "group", "item", "reason", "status")}
    answer = _categorical(answers["answer"])
    items, texts = given["item"].categories.tolist(), answer.categories.tolist()
    codes, pairs = pd.factorize(given["item"].codes.astype(np.int64) * len(texts) + answer.codes)
    del given["item"]  # These are question ids, but the table has separate columns for item and criterion.
    rows: list[dict[str, Any]] = []
    ends = np.zeros(len(pairs) + 1, dtype=np.intp)
    for position, pair in enumerate(pairs.tolist(), 1):
        question = protocol.questions[items[pair // len(texts)]]
        text = texts[pair % len(texts)]
        meaning = {"meaning": question.comparable_from} if question.comparable_from > 1 else {}
        rows += [
            {**_place(question), "kind": question.kind, "item_version": question.version, **meaning, **row}
            for row in (question.rows(json.loads(text)) if text else [{}])
        ]
        ends[position] = len(rows)

    sizes = np.diff(ends)[codes]
    source = np.repeat(np.arange(len(answers)), sizes)
    row = np.arange(len(source)) + np.repeat(ends[codes] - sizes.cumsum() + sizes, sizes)
    statuses = [*given["status"].categories, REASON_ONLY]
    given["status"] = categorical_column(np.where(answer == "", -1, given["status"].codes), statuses)
    given["reason_private"] = categorical_column(
        (answers["private"].to_numpy(dtype=bool) & (given["reason"] != "")).view(np.int8), ["", "yes"]
    )
    cells = {
        str(name): categorical_column(row, each.to_numpy())
        for name, each in pd.DataFrame(rows, dtype=object).items()
    }
    return pd.DataFrame(cells | {name: column[source] for name, column in given.items()}).assign(round=number)


def not_asked_table(protocol: Protocol, number: int, omissions: Omissions) -> pd.DataFrame:
    """Return a row without a judgment for each question that someone was not asked."""
    if not omissions:
        return pd.DataFrame()
    experts, groups, omitted = zip(*omissions, strict=True)
    person = np.repeat(np.arange(len(omitted)), [len(own) for own in omitted])
    question, ids = pd.factorize(np.array([id for own in omitted for id in own], dtype=object))
    places = pd.DataFrame(
        [_place(protocol.questions[id]) | {"kind": protocol.questions[id].kind} for id in ids], dtype=object
    )
    columns = {str(name): categorical_column(question, each.to_numpy()) for name, each in places.items()}
    columns |= {"expert": categorical_column(person, experts), "group": categorical_column(person, groups)}
    same = {"reason": "", "reason_private": "", "status": NOT_ASKED}
    columns |= {name: categorical_column(np.zeros_like(person), [cell]) for name, cell in same.items()}
    return pd.DataFrame(columns).assign(round=number)


def concat_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join judgments tables into one, in which every column but `round` is categorical."""
    if not (tables := [each for each in tables if len(each)]):
        return pd.DataFrame(columns=[*_FIRST, *_LAST]).drop(columns="criterion")

    def column(name: str) -> "pd.Categorical[Any]":
        codes, cells = [], list[Any]()
        for each in tables:
            part = (
                _categorical(each[name])
                if name in each
                else categorical_column(np.zeros(len(each), np.int8), [None])
            )
            codes.append(part.codes + np.int32(len(cells) + 1))
            cells += [None, *part.categories.tolist()]
        return categorical_column(np.concatenate(codes), cells)

    present = {name for each in tables for name in each.columns}
    others = sorted(present - {*_FIRST, *_JUDGMENT, *_LAST})
    names = [*(name for name in (*_FIRST[1:], *_JUDGMENT) if name in present), *others, *_LAST]
    rounds = np.concatenate([each["round"].to_numpy(dtype=np.int32) for each in tables])
    return pd.DataFrame({"round": rounds, **{name: column(name) for name in names}}, copy=False)


def closed_rounds(db: Session, study_id: int) -> list[Round]:
    return [round for round in rounds_of(db, study_id) if round.state == RoundState.CLOSED]


def protocol_in_round(db: Session, protocol: Protocol, round: Round) -> Protocol:
    """Return the protocol with its items and settings as they were when that round closed."""
    reissued, stored = later_item_versions(db, round.study_id), db.get_one(Study, round.study_id).protocol
    amendments = amendments_of(db, round.study_id) if protocol.is_amended or protocol.translations else []
    settings = settings_in_round(round.number, stored, amendments)
    if settings is stored and all(entry["round"] <= round.number for entry in reissued):
        return protocol
    items = worded_in_round(round.number, (row.spec for row in item_versions(db, round.study_id)), reissued)
    return Protocol.model_validate({**settings, "items": items})


def as_agreed(question: Question) -> Quantiles:
    """Return the question as a meeting answers it.

    However experts were asked, that is a median and a 90% range.
    """
    return Quantiles(**question.model_dump(include={*Quantity.model_fields} - {"kind"}), cell=question.cell)


def agreements_on(db: Session, round: Round) -> list[Agreement]:
    """Return a meeting's latest outcome on each item after that round, oldest first."""
    made = db.scalars(
        select(Agreement).where(col(Agreement.round_id) == round.id).order_by(col(Agreement.id))
    )
    return sorted({each.item: each for each in made}.values(), key=lambda each: each.id)


def agreed_table(protocol: Protocol, number: int, agreements: Sequence[Agreement]) -> pd.DataFrame:
    """Return what a meeting agreed after that round, as the rows of one more expert."""
    rows = []
    for made in agreements:
        question = as_agreed(protocol.questions[made.item])
        meaning = {"meaning": question.comparable_from} if question.comparable_from > 1 else {}
        who = {"round": number, "expert": AGREED, "group": "", **_place(question), "kind": question.kind}
        last = dict(zip(_LAST, (made.explanation, "", question.version, "agreed"), strict=True))
        rows += [who | meaning | row | last for row in (question.rows(made.answer) if made.answer else [])]
    return pd.DataFrame(rows, dtype=object).assign(round=number)


def judgments_table(db: Session, protocol: Protocol, rounds: Sequence[Round]) -> pd.DataFrame:
    """Return the judgments table of these rounds, for analysis."""
    tables = []
    for round in rounds:
        then = protocol_in_round(db, protocol, round)
        tables.append(round_table(then, round.number, last_answers(db, then, round)))
        tables.append(not_asked_table(then, round.number, omissions_of(db, round)))
        tables.append(agreed_table(then, round.number, agreements_on(db, round)))
    return concat_tables(tables)


def _superseded(
    db: Session, protocol: Protocol, study: Study, rounds: Sequence[Round]
) -> Iterator[pd.DataFrame]:
    """Yield the answers to items whose meaning then changed within the same round.

    They get no pseudonym or group, because the coordinator could see who had started at the time.
    """
    changes = [entry for entry in later_item_versions(db, study.id) if entry.get("new_meaning")]
    for round, change in product(rounds, changes):
        for question in protocol.questions_of(change["item"]) if change["round"] == round.number else ():
            answers = last_answers(db, protocol, round, before=(question.id, change["version"]))
            answers = answers.astype(object).sort_values(["answer", "reason"]).assign(group="")
            answers["expert"] = [f"unlinked-{change['version']}-{k}" for k in range(1, len(answers) + 1)]
            older = {"status": NOT_COMPARABLE, "meaning": None, "item_version": change["version"] - 1}
            yield round_table(protocol, round.number, answers).assign(**older)


def _with_dissent(
    db: Session, protocol: Protocol, rounds: Sequence[Round], table: pd.DataFrame
) -> pd.DataFrame:
    """Add each outcome's dissent, and a row with no judgment where a meeting recorded no consensus."""
    outcomes = {(each.number, made.item): made for each in rounds for made in agreements_on(db, each)}
    if not outcomes:
        return table
    divided = [
        {"round": number, "expert": AGREED, "group": "", "kind": protocol.questions[item].kind}
        | _place(protocol.questions[item])
        | {"reason": made.explanation, "reason_private": "", "status": NO_CONSENSUS}
        for (number, item), made in outcomes.items()
        if made.answer is None
    ]
    table = concat_tables([table, pd.DataFrame(divided, dtype=object)])
    agreed = table[table["expert"] == AGREED]
    dissent = [outcomes[key].dissent for key in zip(agreed["round"], question_ids(agreed), strict=True)]
    return table.assign(dissent=pd.Series(dissent, index=agreed.index, dtype=object))


def export_table(site: Site, db: Session, study: Study) -> pd.DataFrame:
    """Return the judgments table for download.

    An open round is left out, since no one may see its answers.
    """
    protocol, rounds = protocol_of(site, db, study), closed_rounds(db, study.id)
    table = judgments_table(db, protocol, rounds)
    if superseded := list(_superseded(db, protocol, study, rounds)):
        table = concat_tables([table, *superseded]).sort_values(
            ["round", "expert"], key=lambda column: column.astype(object), kind="stable", ignore_index=True
        )
    if aliases := aliases_of(db, study.id):
        table = apply_aliases(table[table.get("answer", table["kind"]) != ERASED_WORDS], aliases)
    table = _with_dissent(db, protocol, rounds, table)
    if redactions := redactions_of(db, study.id):
        table["redacted_to"] = redaction_texts(table, redactions).replace("", "(withheld)")
    return table


def cached_export(site: Site, db: Session, study: Study) -> pd.DataFrame:
    """Return `export_table` for a program that reads it page by page. The table must not be changed."""
    key = study.id, db.get_one(Study, study.id).edition, len(closed_rounds(db, study.id))
    return site.exports.get(key, lambda: export_table(site, db, study))
