"""Short ways to take a step in an installation's study, or to look something up in it."""

import csv
import re
from io import StringIO

from delphi.workflow.answers.results.summaries import summary_links
from tests.support.installation import address


def seat_of(installation, person):
    return installation.sql(f"SELECT participant_id FROM contact WHERE email = '{address(person)}'")[0][0]


def summary_link(installation, round):
    with installation.site.db.read() as db:
        return summary_links(installation.site, db, installation.study.id)[round]


def team_report(installation, round):
    """Return the words of the coordinator's whole report on a round."""
    return (
        installation.coordinator()
        .open(f"/studies/{installation.study.slug}/rounds/{round}/coordinator.html")
        .text
    )


def merge_links(installation):
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/")
    coordinator.submit(button="Download the mail-merge file")
    return [row["link"] for row in csv.DictReader(StringIO(coordinator.response.data.decode("utf-8-sig")))]


def open_sign_up(installation):
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/panel")
    page = coordinator.submit(button="Open the sign-up link")
    return coordinator, re.search(r"http://\S+/join/\S+", page.text)[0]


def open_overview(installation):
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/")
    return coordinator
