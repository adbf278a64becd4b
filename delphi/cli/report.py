from pathlib import Path
from typing import TYPE_CHECKING

import click

from delphi.cli._options import AUDIENCE, FILE
from delphi.errors import Refused

if TYPE_CHECKING:
    from delphi.analysis.audience.filtering import Audience


@click.command()
@click.argument("slug")
@click.option("-o", "--output", type=FILE, required=True, help="FILE.pdf or FILE.html.")
@click.option(
    "--audience",
    type=AUDIENCE,
    default="panel",
    show_default=True,
    help="The coordinator’s version shows who moved.",
)
@click.option("--round", "number", type=int, help="Report as of this round.  [default: the last closed]")
@click.option(
    "--meeting",
    type=click.IntRange(1),
    help="The record of the study’s first, second… meeting, with its minutes.  "
    "[default: 1 for a meeting on its own]",
)
@click.option(
    "--language", metavar="CODE", help="One of the study’s, for the panel’s version.  [default: its own]"
)
def report(
    slug: str,
    output: Path,
    audience: "Audience",
    number: int | None,
    meeting: int | None,
    language: str | None,
) -> None:
    """Write a study’s report, or a meeting’s."""
    from delphi.formatting import count, listed
    from delphi.i18n import DEFAULT, use_language
    from delphi.protocol.translation import languages_of
    from delphi.reports.documents import document_html, format_of, write_html
    from delphi.settings import Settings
    from delphi.workflow.answers.results.panel_summaries import cover_of
    from delphi.workflow.answers.results.summaries import last_closed, report_on
    from delphi.workflow.core.site import Site
    from delphi.workflow.meetings.transactions import meetings_of
    from delphi.workflow.studies.studies import find_study, protocol_of

    if meeting and number is not None:
        raise Refused("Give --round or --meeting, not both.")
    site, medium = Site(Settings.load()), format_of(output)
    with site.db.read() as db:
        study = find_study(db, slug)
        offered = languages_of(protocol_of(site, db, study)) if audience == "panel" else [DEFAULT]
        if (language := language or offered[0]) not in offered:
            raise Refused(f"--language {language}: the {audience}’s version comes in {listed(offered)}.")
        held = meetings_of(db, study.id)
        if meeting is None and number is None and len(held) == 1 and held[0].alone:
            meeting = 1
        if meeting is None:
            made = report_on(site, db, study, last_closed(db, study) if number is None else number, audience)
            with use_language(language):
                html = document_html(made, medium, cover_of(site, db, study, made.last.round))
        elif meeting > len(held):
            raise Refused(f"--meeting {meeting}: “{slug}” has had {count(len(held), 'meeting')}.")
        else:
            from delphi.workflow.meetings.meeting_view import MeetingView

            with use_language(language):
                html = MeetingView(
                    site, db, held[meeting - 1], audience, language * (audience == "panel")
                ).document(medium)
    write_html(html, output)
    click.echo(f"Wrote {output}, the {audience}’s version.", err=True)
    if held and meeting is None:
        click.echo(f"For the last meeting’s record and minutes, use --meeting {len(held)}.", err=True)
