"""Writes the notes on what an import read, left out and could not match."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import pandas as pd

from delphi.files.surveys.applying.criteria import likely_criteria
from delphi.files.surveys.applying.matching import StudyItem, is_reworded
from delphi.files.surveys.columns import first_few, letters_of, quoted
from delphi.files.surveys.proposal import Proposal
from delphi.files.surveys.roles import CRITERION, EXPERT, GROUP, ITEM, RATING


def unread_criteria(proposal: Proposal) -> tuple[str, list[str]] | None:
    """Return the place and names of any criteria that the headings seem to hold, but are not read as."""
    is_settled = proposal.given.criterion_at or proposal.having(ITEM) or proposal.only(CRITERION)
    rated = [column.wording for column in proposal.having(RATING)]
    return likely_criteria(rated) if rated and not is_settled else None


def roles_taken(proposal: Proposal, elsewhere: set[int]) -> Iterator[str]:
    survey, turned = proposal.survey, proposal.given.items_in_rows
    header = f"below the header in row {first_few(survey.header)}" if survey.header else "with no header"
    yield f"{'rows' if proposal.having(ITEM) else 'responses'}: {len(survey.rows):,}, {header}."
    for role in dict.fromkeys(proposal.roles[column] for column in proposal.answers):
        yield f"read as {role}: column {letters_of(proposal.having(role))}."
    if named := proposal.having(ITEM):
        yield f"item: {first_few(named)}."
    if criterion := proposal.only(CRITERION):
        yield f"criterion: {criterion}."
    if place := proposal.given.criterion_at:
        yield f"criterion: at the {place} of each heading."
    elif found := unread_criteria(proposal):
        yield f"each column is an item. If {quoted(found[1], 4)} are criteria, add --criterion-at {found[0]}."
    expert = "one in each column" if turned else proposal.only(EXPERT) or "numbered in order"
    yield f"expert: {expert}. Group: {proposal.only(GROUP) or 'none'}."
    if proposal.reasons:
        pairs = [f"{item.letter}={column.letter}" for item, column in proposal.reasons.items()]
        yield f"reasons, as item=comment (see --reasons): {first_few(pairs, 200)}."
    if others := [column for column in proposal.columns_left_out if column.position not in elsewhere]:
        listed = first_few(others) if len(others) < 13 else letters_of(others)
        yield f"columns left out (see --columns): {listed}."


def rows_left_out(proposal: Proposal) -> Iterator[str]:
    rows: dict[str, list[int]] = {"above the header": proposal.mapping.titles}
    for row, why in proposal.rows_left_out.items():
        rows.setdefault(why, []).append(row)
    return (f"left out, as {why}: row {first_few(own)}." for why, own in rows.items() if own)


def rewordings(item: StudyItem) -> list[str]:
    pairs = pairwise(item.wordings[round] for round in sorted(item.wordings))
    return [
        f"“{before[:200]}” became “{after[:200]}”" for before, after in pairs if is_reworded(before, after)
    ]


def unmatched_names(earlier: pd.DataFrame, later: pd.DataFrame) -> Iterator[str]:
    for what in ("expert", "item"):
        before, now = (pd.Index(part[what].unique()) for part in (earlier, later))
        for place, names in (("this", now.difference(before)), ("the previous", before.difference(now))):
            if len(names):
                yield f"{what}s only in {place} file: {quoted(names)}."


def group_changes(table: pd.DataFrame) -> Iterator[str]:
    if "group" in table:
        pairs = table.loc[table.group != "", ["expert", "group"]].drop_duplicates()
        pairs = pairs.assign(key=pairs.group.str.casefold()).drop_duplicates(["expert", "key"])
        moved = (
            pairs[pairs.duplicated("expert", keep=False)].groupby("expert", sort=False).group.agg(" to ".join)
        )
        if len(moved):
            yield f"Changed group: {first_few([f'{name} ({groups})' for name, groups in moved.items()])}."


def given_twice(parts: Sequence[pd.DataFrame]) -> Iterator[str]:
    for number, earlier in enumerate(parts[:-1], 1):
        if earlier.drop(columns=["round", "expert"]).equals(parts[-1].drop(columns=["round", "expert"])):
            yield f"has exactly the same answers as file {number}. Check that no file was given twice."
