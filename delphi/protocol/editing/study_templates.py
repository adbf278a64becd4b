"""Ready-made studies and scales to start from."""

import tomllib
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache
from typing import Any

from delphi.protocol.rounds.schedule import DAY
from delphi.resources import CONFIG

MORNING = time(9)


@cache
def scales() -> dict[str, dict[str, Any]]:
    return tomllib.loads((CONFIG / "scales.toml").read_text(encoding="utf-8"))


def scale_settings(name: str) -> dict[str, Any]:
    """Return the settings that put a rating item on the named ready-made scale."""
    return {key: value for key, value in scales()[name].items() if key != "title"}


@dataclass(frozen=True)
class Template:
    name: str
    summary: str
    study: dict[str, Any]
    scale: str = ""

    def starting(self, today: date) -> dict[str, Any]:
        """Return the study's settings with its rounds dated from today.

        Round 1 opens at launch. Later ones open in the morning, when their mail will be read.
        """
        rounds = [
            {
                **round,
                "opens": datetime.combine(today + round["opens"] * DAY, MORNING) if round["opens"] else today,
                "closes": today + round["closes"] * DAY,
            }
            for round in self.study["rounds"]
        ]
        asked = {key: [*map(self._on_scale, self.study.get(key, []))] for key in ("criteria", "items")}
        return self.study | asked | {"rounds": rounds}

    def _on_scale(self, question: dict[str, Any]) -> dict[str, Any]:
        needs_scale = self.scale and question.get("kind") == "rating" and "scale" not in question
        return scale_settings(self.scale) | question if needs_scale else question


@cache
def templates() -> dict[str, Template]:
    found = {}
    for path in sorted((CONFIG / "templates").glob("*.toml")):
        study = tomllib.loads(path.read_text(encoding="utf-8"))
        found[path.stem.partition("-")[2]] = Template(**study.pop("template"), study=study)
    return found
