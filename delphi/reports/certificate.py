"""A certificate of taking part, which says only what the study's record shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from markupsafe import Markup

from delphi.formatting import format_day, listed
from delphi.i18n import _, ngettext
from delphi.protocol.study import Protocol
from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.templating import bundle, render, xml_safe


@dataclass(frozen=True)
class Contribution:
    """What one person did in a study's closed rounds."""

    rounds: Sequence[int]
    """The questionnaires that they answered, counted from 1 without a meeting's votes."""
    rounds_held: int
    meetings: Sequence[date]
    """The day of each meeting in which they voted."""
    period: tuple[date, date] | None
    """From the opening of their first questionnaire to the close of their last, unless any was imported."""
    has_ended: bool

    @property
    def in_words(self) -> list[str]:
        said, n, held = [], len(self.rounds), self.rounds_held
        if n and n == held and self.has_ended:
            said.append(
                ngettext(
                    "Answered the study’s questionnaire.", "Answered all %(n)s rounds of the study.", n, n=n
                )
            )
        elif n:
            rounds = listed([*map(str, self.rounds)])
            said.append(
                ngettext("Answered round %(rounds)s.", "Answered rounds %(rounds)s.", n, rounds=rounds)
            )
            if self.has_ended:
                said.append(_("The study had %(n)s rounds.", n=held))
        if self.meetings:
            days = listed([*map(format_day, dict.fromkeys(self.meetings))])
            said.append(
                ngettext(
                    "Voted in its meeting on %(days)s.",
                    "Voted in its meetings on %(days)s.",
                    len(self.meetings),
                    days=days,
                )
            )
        if not self.has_ended:
            said.append(_("The study is still under way."))
        return said


def certificate_html(
    study: Protocol, appearance: Appearance, name: str, did: Contribution, issued: date
) -> str:
    """Render the certificate for print, in the current language."""
    styles = Markup(bundle("styles", "base") + bundle("certificate/styles"))
    facts = {"study": study, "appearance": appearance, "name": name, "did": did, "issued": issued}
    html = render("certificate/certificate.html", styles=styles, day=format_day, **facts)
    return appearance.with_pictures(xml_safe(html))
