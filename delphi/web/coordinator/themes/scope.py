"""The round and item that a page of themes is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flask import abort, request, url_for
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.analysis.themes.coding import StepKind
from delphi.analysis.themes.points import Point
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import coordinator_page, my_study
from delphi.web.pages import current_site, whole_number
from delphi.workflow.themes.editing import Coder
from delphi.workflow.themes.nominal_groups import IDEAS
from delphi.workflow.themes.workspace import Workspace


@dataclass(frozen=True)
class Scope:
    study: Study
    space: Workspace
    round: int
    item: str
    """Empty for all of the round's items."""

    @classmethod
    def asked(cls, slug: str) -> "Scope":
        """Read the scope from the address. By default it is the whole of the last round that has comments."""
        site = current_site()
        with site.db.read() as db:
            study = my_study(db, slug, "editor")
            space = Workspace.of(site, db, study)
        round, item = whole_number(request.args.get("round", "")), request.args.get("item", "")
        if item and item not in space.protocol.items_by_id:
            abort(404)
        return cls(study, space, max(space.rounds, default=1) if round is None else round, item)

    @property
    def coder_id(self) -> int:
        return int(current_user.coordinator.id)

    @property
    def is_ideas(self) -> bool:
        return self.round == IDEAS

    @property
    def is_blind(self) -> bool:
        return self.space.is_blind(self.coder_id, self.round)

    @cached_property
    def points(self) -> list[Point]:
        return self.space.points_in(self.round, self.item)

    @cached_property
    def coded(self) -> int:
        """Count the points that this coder's side has coded."""
        codes = self.space.codes_of(self.coder_id, self.round)
        return sum(point.key in codes for point in self.points)

    @property
    def last_step(self) -> str:
        """The key of the coder's last step, if that coded or split a comment in this scope."""
        step = self.space.coding.last_undoable(self.coder_id, (StepKind.CODE, StepKind.SPLIT))
        return step.key if step and any(point.key[0] == step.source for point in self.points) else ""

    def url(self, endpoint: str, **arguments: Any) -> str:
        given: dict[str, Any] = {"round": self.round, "item": self.item or None} | arguments
        return url_for(endpoint, slug=self.study.slug, **given)

    def page(self, template: str, error: object = None, **context: Any) -> Response:
        shared = {"study": self.study, "protocol": self.space.protocol, "scope": self, "space": self.space}
        return coordinator_page(f"themes/{template}", error, **shared, **context)


def current_coder(study: Study, key: str = "") -> Coder:
    """Return the signed-in coordinator as a coder. `key` names the step, if its sender has named it."""
    site = current_site()
    return Coder(site, study, current_user.coordinator, site.now(), *([key[:64]] if key else []))
