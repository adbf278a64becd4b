"""Everything that can be fetched or is mailed, searched for secrets and for text that has become code."""

import csv
import re
from email.utils import getaddresses
from io import StringIO
from types import SimpleNamespace

import pytest
from werkzeug.http import parse_options_header

from delphi.reports.terminal import as_text
from delphi.web.expert import questionnaire
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.studies.studies import find_study
from tests.support.crawl import crawl, faults_in, record_files, seen
from tests.support.sample_data import AUTHOR, FILE, HOSTILE, READER, send
from tests.support.team import everything_stored

TEAM = r"(owner|observer) /studies/[\w-]+/"
API = r"program /api/v1/studies/knee/"
EXPORT = rf"{TEAM}judgments|{API}judgments"
RESULTS = rf"{EXPORT}|{TEAM}(rounds/\d/($|coordinator|flags|items)|meetings/\d/coord)|{API}.*=coordinator"
REVIEW = rf"{TEAM}(review/|history)|{API}(review|history)"
RESULTS += rf"|(?!observer)({REVIEW}|{TEAM}themes(?!/digest)|{API}themes)"
PANEL = (
    rf"{TEAM}(panel|inbox/about|mail-merge|next-round)|{API}panel"
    r"|owner /imports/|owner /studies/.*/meetings/\d/(cards)?$"
)
OWN = "author /e/"
# Each secret's marker, and where it may be. A number must stand alone, or a random digest could spell it.
SECRETS = {
    "a name or address": (r"(?i)zq[acefghijklmz](first|last)|marker(0|2|[4-9]|1[012]|88)@", f"{PANEL}|mail"),
    "a name that someone wrote": (
        r"(?i)zqd(first|last)|marker3@",
        f"{PANEL}|{EXPORT}|{OWN}|owner /studies/.*/masking|mail marker3@",
    ),
    "a guest's name": (r"Zq[uvw]first", f"{PANEL}|(anyone|author) /m/seat/"),
    # A meeting says how many of each group came. An owner mails and filters by group, and an observer cannot.
    "a small group": (
        "Zqcarers",
        f"{PANEL}|{RESULTS}|{TEAM}($|meetings|record/files/(dossier|bundle|workbook))"
        f"|anyone /m/|{API}progress"
        "|owner /studies/knee/(mail|results)/",
    ),
    "a private reason": ("Zqprivate", f"{RESULTS}|{OWN}"),
    "a redacted reason": ("Zqredacted", f"{RESULTS}|{OWN}"),
    "an open round's reason": ("Zqopen", OWN),
    "an open round's answer": (r"\b97,?53[12]\b", OWN),
    "a message that waits": ("Zqwaiting", f"{TEAM}inbox|{OWN}"),
    "a team comment": ("Zqcomment", REVIEW),
    "an idea that waits": ("Zqidea", "author /m/seat/"),
    "what someone said of themselves": (r"Zqabout0\.", f"{TEAM}inbox/about|{OWN}"),
    "a known answer": (
        r"\b86,?42[01]\b",
        rf"{RESULTS}|{TEAM}(study-file|record/files/(dossier|bundle))|owner /drafts|{API[:-1]}$",
    ),
}


@pytest.fixture(scope="module")
def everything(shared_sample_data, tmp_path_factory, pango):
    sample_data = shared_sample_data.copied(tmp_path_factory.mktemp("crawl") / "data")
    before, replies = everything_stored(sample_data.installation), crawl(sample_data)
    changed = [
        name for name, rows in everything_stored(sample_data.installation).items() if rows != before[name]
    ]
    pdf, merge = f"/studies/{sample_data.imported}/rounds/1/panel.pdf", "/studies/knee/mail-merge.csv"
    owner = sample_data.team["owner"]
    more = [("owner", pdf, owner.client.get(pdf)), ("owner", merge, send(owner, merge))]
    replies += [seen(*each) for each in (*sample_data.passing, *more)]
    found = [*replies, *record_files(sample_data)]
    texts = [(each.place + name, text) for each in found for name, text in each.parts.items()]
    texts += [(each.place, str(each.headers)) for each in replies]
    for mail in sample_data.mail:
        parts = [str(mail.items()), *(part.get_content() for part in mail.iter_parts())]
        texts.append((f"mail {mail.recipients[0]}", "\n".join(parts)))
    yield SimpleNamespace(sample_data=sample_data, seen=found, replies=replies, texts=texts, changed=changed)
    sample_data.installation.site.db.close()


def places(everything, secret):
    found = {place for place, text in everything.texts if re.search(secret, text)}
    assert found, "It was not planted, or not looked for."
    return found


def elsewhere(found, allowed):
    return sorted(place for place in found if not re.match(allowed, place))


def test_every_page_of_the_team_is_reached_and_none_fails(everything):
    assert [each.place for each in everything.seen if each.status >= 500] == []
    reached = [
        each for each in everything.seen if each.who in ("owner", "program") and "/rounds/2" not in each.path
    ]
    # The study is anonymous and was not imported, so it has no breakdowns and no rounds to plan.
    refused = ("next-round", "rounds/1/background", "rounds/1/background.csv")
    assert sorted(each.place for each in reached if each.status >= 400) == [
        f"owner /studies/knee/{path}" for path in refused
    ]


def test_looking_changes_nothing(everything):
    assert [name for name in everything.changed if name != "apitoken" and "limit" not in name] == []


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_only_where_it_belongs(everything, secret):
    marker, allowed = SECRETS[secret]
    assert elsewhere(places(everything, marker), allowed) == []


def test_pseudonyms_are_only_in_results(everything):
    found = places(everything, "|".join(rf"\b{name}\b" for name in everything.sample_data.pseudonyms))
    assert elsewhere(found, f"{RESULTS}|{TEAM}record/files/(dossier|bundle|workbook)") == []


def test_a_link_reaches_its_holder_alone(everything):
    sample_data = everything.sample_data
    holders = {
        sample_data.experts[AUTHOR]: f"{OWN}|author /m/seat|mail marker0@",
        sample_data.experts[READER]: "anyone /e/|mail marker1@",
        sample_data.experts[5]: "mail marker5@",
        sample_data.seats[AUTHOR]: "author /m/seat",
        sample_data.links["door/<token>"]: "owner /studies/.*/meetings/|anyone /m/door",
        sample_data.links["projector/<token>"]: "owner /studies/.*/meetings/",
        sample_data.links["invitation/<token>"]: "mail invited@",
        sample_data.links["confirm/<token>"]: "mail marker99@",
        **dict.fromkeys(sample_data.tokens.values(), "nowhere"),
    }
    for link, holder in holders.items():
        assert elsewhere({place for place, text in everything.texts if link[-32:] in text}, holder) == [], (
            link
        )
    assert "mail marker5@example.org" in places(everything, sample_data.experts[5])


def test_a_mail_names_one_person_and_no_header_is_slipped_in(everything):
    headers = {"Subject", "From", "To", "Date", "Message-ID", "Auto-Submitted", "List-Unsubscribe"}
    for mail in everything.sample_data.mail:
        assert set(mail) <= headers | {"List-Unsubscribe-Post", "Content-Type", "MIME-Version"}
        assert [address for _, address in getaddresses([mail["To"]])] == mail.recipients
        assert len(set(re.findall(r"Zq(\w)(?:first|last)", str(mail)))) <= 1
        assert faults_in("mail.html", mail.get_body(("html",)).get_content()) == []
    assert any("x-evil@" in mail["Subject"] for mail in everything.sample_data.mail)


def test_hostile_text_stays_text_in_every_page_and_file(everything):
    assert [(each.place, fault) for each in everything.seen for fault in each.faults] == []
    found = " ".join(places(everything, "x-evil"))
    for kind in (
        "/3/1",
        "panel.pdf",
        "pack.docx/word/document.xml",
        ".svg",
        ".xlsx/xl",
        "judgments.csv",
        "/prior",
    ):
        assert kind in found


def test_a_files_name_stays_in_its_header(everything):
    (sent, *_) = (each for each in everything.seen if "/evidence/" in each.path and each.path[-1] != "/")
    assert parse_options_header(sent.headers["Content-Disposition"]) == ("attachment", {"filename": FILE})


def test_a_reason_comes_back_as_it_was_written(everything):
    (sheet,) = (each for each in everything.seen if each.place == "owner /studies/knee/judgments.csv")
    assert f"'{HOSTILE}\nBcc" in next(
        row["reason"] for row in csv.DictReader(StringIO(sheet.parts[""])) if row["item"] == "choice"
    )


def test_every_reply_has_a_strict_policy_and_stays_on_https(everything):
    for each in everything.replies:
        policy = each.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy, each.place
        assert not re.search(r"unsafe|\*|http", policy), each.place
        assert each.headers["X-Content-Type-Options"] == "nosniff", each.place
        assert each.headers["Cache-Control"] == "no-store" or "/assets/" in each.path, each.place
        assert "max-age=31536000" in each.headers["Strict-Transport-Security"], each.place
        assert re.match(r"/(?![/\\])", each.headers.get("Location", "/")), each.place
        if (
            "attachment" in each.headers.get("Content-Disposition", "")
            and "html" in each.headers["Content-Type"]
        ):
            assert """"Content-Security-Policy" content="default-src 'none';""" in each.parts[""][:400], (
                each.place
            )


@pytest.mark.parametrize("broken", ["the page", "the error page too"])
def test_a_failure_puts_no_link_and_no_answer_in_the_log_or_the_page(
    sample_data, monkeypatch, caplog, broken
):
    sample_data.installation.sql("ALTER TABLE revision RENAME TO gone")
    if broken != "the page":  # an answer to a closed round is shown back by a page of its own
        monkeypatch.setattr(questionnaire, "expert_page", None)
    link, round = sample_data.experts[AUTHOR], 3 if broken == "the page" else 1
    reply = sample_data.installation.visitor().client.post(
        f"{link}/{round}/1", data={"rating.reason": "Zqtyped"}
    )
    assert reply.status_code >= 500 and "Traceback" in caplog.text and "Traceback" not in reply.text
    assert link[-32:] not in caplog.text and "Zq" not in caplog.text


def test_hostile_text_gives_a_terminal_no_commands(everything):
    site = everything.sample_data.installation.site
    with site.db.read() as db:
        text = as_text(report_on(site, db, find_study(db, "knee"), 1, "coordinator"))
    assert "x-evil" in text and text.replace("\n", "").isprintable()
