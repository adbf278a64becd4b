"""Showing the team what is masked, and letting it correct that."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd
from sqlmodel import Session, select

from delphi.analysis.base.masking import MaskedSpan, MaskReason, NameMask, normalised, phrase_key
from delphi.analysis.rounds.criteria import question_ids
from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.store.models.masking import MaskCorrection
from delphi.store.models.meetings import ListStep, Meeting
from delphi.store.models.messages import Message
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds, judgments_table
from delphi.workflow.answers.results.summaries import judgments_cache_key
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.studies import protocol_of

LONGEST_PHRASE, MOST_CORRECTIONS = 100, 500
_EXAMPLES, _WORDS_AROUND = 2, 6


@dataclass
class MaskedWord:
    phrase: str
    cause: MaskReason
    times: int = 0
    examples: list[tuple[str, str, str]] = field(default_factory=list)
    """Each example has the words before the phrase, the phrase as written, and the words after it."""


def _experts_texts(site: Site, db: Session, study: Study) -> Counter[str]:
    """Count how often each text was written. An open round's are left out, as the team cannot read them."""
    texts = Counter(db.exec(select(Message.text).where(Message.study_id == study.id)))
    steps = db.exec(select(ListStep).join(Meeting).where(Meeting.study_id == study.id))
    texts.update({text for step in steps for text in step.results.values()})
    protocol = protocol_of(site, db, study)
    if rounds := closed_rounds(db, study.id):
        key = "texts", judgments_cache_key(db, protocol, rounds)
        texts.update(site.rounds.get(key, lambda: _texts_in(judgments_table(db, protocol, rounds))))
    return texts


def _texts_in(table: pd.DataFrame) -> Counter[str]:
    table = table.assign(item=question_ids(table))[table["status"] != "agreed"]
    table = table.drop_duplicates(["round", "expert", "item"])
    texts = Counter(table["reason"].dropna().tolist())
    if "answer" in table:
        texts.update(table.loc[table["kind"] == "text", "answer"].dropna().tolist())
    return texts


def _example(text: str, found: MaskedSpan, mask: NameMask) -> tuple[str, str, str]:
    text = normalised(text)
    before, after = mask(text[: found.end - len(found.phrase)]).split(" "), mask(text[found.end :]).split(" ")
    return (
        "…" * (len(before) > _WORDS_AROUND) + " ".join(before[-_WORDS_AROUND:]),
        found.phrase,
        " ".join(after[:_WORDS_AROUND]) + "…" * (len(after) > _WORDS_AROUND),
    )


def masked_words(site: Site, db: Session, study: Study) -> list[MaskedWord]:
    """List the words that are masked in the study's texts, the most frequent first.

    An anonymous study gets no examples: beside its text, a name that signs it would give the author away.
    """
    mask, words = name_mask(site, db, study.id), dict[str, MaskedWord]()
    examples = 0 if protocol_of(site, db, study).privacy == "anonymous" else _EXAMPLES
    for text, times in sorted(_experts_texts(site, db, study).items()):
        for found in mask.find(text):
            word = words.setdefault(phrase_key(found.phrase), MaskedWord(found.phrase, found.cause))
            word.times += times
            if len(word.examples) < examples:
                word.examples.append(_example(text, found, mask))
    return sorted(words.values(), key=lambda word: (-word.times, phrase_key(word.phrase)))


def correct_mask(
    site: Site, study: Study, phrase: str, masked: bool | None, *, by: str, now: datetime
) -> None:
    """Always mask a word or phrase, never mask it, or with None leave it to the usual rules again."""
    phrase = " ".join(phrase.split())
    if not any(map(str.isalnum, phrase)) or len(phrase) > LONGEST_PHRASE:
        raise Refused(f"Type a word or phrase of up to {LONGEST_PHRASE} characters.")
    with site.db.write() as db:
        trail = audit.lock_trail(db, study.id)
        rows = db.exec(select(MaskCorrection).where(MaskCorrection.study_id == study.id)).all()
        earlier = next((row for row in rows if phrase_key(row.phrase) == phrase_key(phrase)), None)
        if masked == (earlier.masked if earlier else None):
            return
        if earlier:
            db.delete(earlier)
        elif len(rows) >= MOST_CORRECTIONS:
            raise Refused(f"A study can have {MOST_CORRECTIONS} corrections. Undo one first.")
        if masked is not None:
            db.add(MaskCorrection(study_id=study.id, phrase=phrase, masked=masked))
        db.get_one(Study, study.id).edition += 1
        for meeting in db.exec(select(Meeting).where(Meeting.study_id == study.id)):
            meeting.beat += 1  # This makes the room's screens refresh.
        trail.record(Action.MASKING_CORRECTED, now=now, by=by, masked=masked)
