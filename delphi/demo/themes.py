"""The running demo study's first round, with its reasons coded and its open answers left to try."""

from delphi.store.models.studies import Coordinator
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import find_study
from delphi.workflow.themes import editing
from delphi.workflow.themes.workspace import Workspace

_THEMES = {
    "It matters to families and schools": ("frightens", "day of work", "head teacher"),
    "It can be measured well": ("recorded reliably", "talked up"),
    "It is hard to measure": ("readily they prescribe", "do not record", "cannot do the test"),
    "It would miss an effect": ("swamp", "between attacks"),
    "Who is in the trial": ("poorer areas", "very mild"),
}
"""Each theme, with words from the simulated reasons that belong to it."""


def populate(site: Site, coordinator: Coordinator) -> dict[str, str]:
    with site.db.read() as db:
        space = Workspace.of(site, db, study := find_study(db, "asthma"))
    for point in space.points_in(1):
        if names := [name for name, cues in _THEMES.items() if any(cue in point.words for cue in cues)]:
            coder = editing.Coder(site, study, coordinator, site.now())
            editing.code_point(coder, space.id_of(point), names=names)
    themes = f"{site.base_url}/studies/asthma/themes"
    return {"Coding comments into themes": f"{themes}/code", "The themes, and a digest for the panel": themes}
