"""Where a pack answers each item of the reporting guidelines."""

import tomllib
from collections.abc import Iterator

from delphi.protocol.record import TOPICS
from delphi.reports.paper.pack import Pack
from delphi.reports.record.blocks import Block, Paragraph
from delphi.reports.record.tables import Table, without_empty_columns
from delphi.resources import CONFIG

_FOR_AUTHORS = "for the authors to write"
_PARTS = {"authors": _FOR_AUTHORS, "Methods": "Methods", "Findings": "Results", "Flow": "Figure 1"}


def _place(pack: Pack, where: str) -> str:
    if not (topic := TOPICS.get(where)):
        return _PARTS.get(where) or pack.cited(where)
    return topic.title + (
        " (missing)" if not pack.account.on(where) else " (in the dossier)" * (not topic.public)
    )


def checklists(pack: Pack) -> Iterator[Block]:
    yield Paragraph(
        "These tables say where each topic is reported. Use them to fill in the journal’s own form."
    )
    for name, guideline in tomllib.loads((CONFIG / "checklists.toml").read_text(encoding="utf-8")).items():
        rows = []
        for number, topic, *places in guideline["items"]:
            where = "; ".join(filter(None, (_place(pack, each) for each in places))) or _FOR_AUTHORS
            rows.append((topic, number, where[0].upper() + where[1:]))
        caption = f"For {guideline['subject']} ({guideline['source']})."
        yield without_empty_columns(Table(caption, ("Topic", "Item", "Where"), rows, label=name))
