"""Backup, restore and move."""

import sqlite3
import stat
from contextlib import closing
from datetime import timedelta

import pytest

from delphi.errors import Refused
from delphi.store.maintenance import copying
from delphi.store.models.panel import Applicant
from delphi.workflow.accounts import coordinators, invitations, team, tokens
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.panel import sign_ups
from delphi.workflow.panel.addresses import correct_contact
from delphi.workflow.privacy import erasure_log
from delphi.workflow.privacy.erasure import erase_person, purge_contacts
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.steering import resume_study
from delphi.workflow.studies import seats
from delphi.workflow.studies.leaving import grant_wish
from delphi.workflow.studies.redactions import redact
from tests.support.backups import Backup
from tests.support.commands import run
from tests.support.installation import PASSWORD, Installation, address, quantiles
from tests.support.mail_server import text_of
from tests.support.studies import seat_of
from tests.support.team import colleague, everything_stored, token_for

pytestmark = pytest.mark.databases

LATER = [{"opens": "2028-01-01", "closes": "2028-02-01"}]
on_sqlite = pytest.mark.databases("sqlite")


def erase(installation, person):
    erase_person(installation.site, installation.study, seat_of(installation, person), now=installation.now)


def wish(installation, person, what):
    installation.now += timedelta(seconds=1)
    with installation.site.db.read() as db:
        seat = seats.proxy_seat(installation.site, db, seat_of(installation, person), now=installation.now)
    grant_wish(installation.site, seat, what, now=installation.now)


def begun(installation):
    installation.create(groups=[""] * 7).open(1).rate(7, 8, 9, 3)
    installation.answer(4, {"pain.rating": "2", "pain.reason": "Mine alone ✓", **quantiles(1, 2.5, 9)})
    installation.site.join()
    return installation


@pytest.fixture
def empty_url(request, database_url):
    """An empty database of the same kind as the installation's."""
    if not database_url:
        yield None
        return
    with request.getfixturevalue("postgres").database("template0") as url:
        yield url


def test_a_backup_taken_during_a_save_restores_one_whole_moment(
    installation, tmp_path, empty_url, monkeypatch
):
    begun(installation).coordinator()
    installation.close(1).open(2).rate(5)
    before, between_tables = everything_stored(installation), copying._continue_ids

    def save_meanwhile(source, target, table):
        if table.name == "trail":
            installation.rate(None, 6)
        between_tables(source, target, table)

    with monkeypatch.context() as patch:
        patch.setattr(copying, "_continue_ids", save_meanwhile)
        rescue = Backup(installation, tmp_path, empty_url)
    new = rescue.restore("--no-pause")

    after = everything_stored(new)
    assert everything_stored(installation)["revision"] != before["revision"]
    assert {name for name in before if repr(before[name]) != repr(after[name])} == {
        "auditentry",
        "trail",
        "browsersession",
    }
    assert len(after["auditentry"]) == len(before["auditentry"]) + 2
    assert (
        new.link(0) == installation.link(0) and new.expert(0).page.questionnaire.values["pain.rating"] == "5"
    )
    for private in (rescue.file, rescue.folder / "secret-key"):
        assert stat.S_IMODE(private.stat().st_mode) == 0o600
    new.rate(None, 6, 7).close(2)
    assert new.coordinator().open("/studies/knee/record").status == 200
    assert len(verify(new.create(slug="next", rounds=LATER).site)) == 2


def test_a_later_erasure_is_applied_again_and_sent_mail_is_not_repeated(
    installation, mail_server, tmp_path, empty_url
):
    mail_server.refusals = {address(person): "450 Later" for person in (5, 6)}
    rescue = Backup(begun(installation), tmp_path, empty_url)
    link = installation.link(4)
    del mail_server.refusals[address(5)]
    erase(installation.go(timedelta(hours=2)), 4)
    with rescue.log.open("a") as log:
        log.write("\n2027-03-01T11:00:00+00:00 era")  # a line that a crash cut short
    mail_server.refusals, mail_server.messages = {}, []

    new = rescue.restore("--no-pause", smtp_url=mail_server.url).go(timedelta(hours=2))
    assert "1 person erased again" in rescue.said and "1 mail not repeated" in rescue.said
    assert [mail.recipients for mail in mail_server.messages] == [[address(6)]]
    assert new.visitor().open(link).status == 404
    kept = repr(everything_stored(new)).encode()
    kept += b"".join(path.read_bytes() for path in [rescue.log, *rescue.folder.rglob("*")])
    assert address(3).encode() in kept
    assert address(4).encode() not in kept and b"Mine alone" not in kept


def test_words_that_an_erased_person_chose_to_leave_are_left_again(
    installation, mail_server, tmp_path, empty_url
):
    installation.create().open(1).answer(0, {"pain.rating": "2", "pain.reason": "Left behind"})
    rescue = Backup(installation.rate(None, 7, 8).close(1), tmp_path, empty_url)
    ((seat,),) = installation.sql(f"SELECT participant_id FROM contact WHERE email = '{address(0)}'")
    erase_person(installation.site, installation.study, seat, now=installation.now, keep_words=True)
    new = rescue.restore()
    assert "1 person erased again" in rescue.said
    assert new.sql("SELECT reason FROM revision WHERE reason != ''") == [("Left behind",)]


def test_whoever_refused_mail_left_or_moved_later_is_not_written_to(
    installation, mail_server, tmp_path, empty_url
):
    installation.create(groups=[""] * 6)
    wish(installation, 4, "stop")
    erasure_log.catch_up(installation.site)
    (stale := tmp_path / "stale.log").write_bytes(
        erasure_log.path_of(installation.site.settings).read_bytes()
    )
    wish(installation, 4, "resume")
    rescue, link = Backup(installation, tmp_path, empty_url), installation.link(3)
    for person, what in ((0, "stop"), (1, "leave"), (2, "stop"), (2, "resume")):
        wish(installation, person, what)
    moved = {"name": "Moved", "email": "new@example.org", "by": "Lead", "now": installation.now}
    correct_contact(installation.site, installation.study, seat_of(installation, 3), was_theirs=True, **moved)
    erasure_log.catch_up(installation.site)
    rescue.log.unlink()  # as a rotation would: the engine writes it all again

    new = rescue.restore("--no-pause", "--erasure-log", stale, smtp_url=mail_server.url).open(1)
    assert mail_server.about("is open") == [address(2), address(4), address(5)]
    assert new.visitor().open(link).status == 404
    assert f"{address(3)} had been replaced" in rescue.said and "1 person has left" in rescue.said


@on_sqlite
def test_secrets_and_roles_that_were_revoked_later_stay_revoked(installation, tmp_path):
    installation.create().coordinator()
    site, study, by = installation.site, installation.study, {"by": "Lead", "now": installation.now}
    for name in ("gone", "lesser"):
        colleague(installation, name, "editor")
    lead = coordinators.authenticate(site, "lead@example.org", PASSWORD)
    revoked, kept = token_for(installation, "lead"), token_for(installation, "lead", read_only=True)
    invited = invitations.invite(site, study.id, email="no@example.org", by=lead, now=installation.now)
    rescue = Backup(installation, tmp_path)
    tokens.revoke_token(site, lead, 1, now=installation.now)
    invitations.withdraw(site, study.id, invited.id, by=lead, now=installation.now)
    coordinators.change_password(site, lead, old=PASSWORD, new="another password", now=installation.now)
    team.change_role(site, study, 3, "observer", **by)
    team.remove_member(site, study, 2, **by)
    colleague(installation, "heir", "owner")
    team.remove_member(site, study, lead.id, **by)

    new = rescue.restore()
    assert [bool(tokens.use_token(new.site, each, now=new.now)) for each in (revoked, kept)] == [False, True]
    assert new.sql("SELECT * FROM invitation") == []
    assert new.sql("SELECT coordinator_id, role FROM membership ORDER BY 1") == [
        (1, "owner"),
        (3, "observer"),
    ]
    assert "has no other owner" in rescue.said and "lead@example.org had changed" in rescue.said
    with pytest.raises(Refused, match="do not match"):
        coordinators.authenticate(new.site, "lead@example.org", PASSWORD)
    assert coordinators.authenticate(new.site, "lesser@example.org", PASSWORD)


@pytest.mark.parametrize("reopened", [False, True])
def test_a_closed_sign_up_and_its_declined_applicants_do_not_return(
    installation, tmp_path, empty_url, reopened, monkeypatch
):
    monkeypatch.setattr("delphi.workflow.core.site.utc_now", lambda: installation.now)
    site, study, by = installation.site, installation.create().study, {"by": "Lead", "now": installation.now}
    sign_ups.open_sign_up(site, study, [], **by)
    for name in ("declined", "waiting", "unconfirmed"):
        sign_ups.ask_to_join(site, study.id, f"{name}@example.org", now=installation.now)
    with site.db.read() as db:
        declined, waiting = (db.get_one(Applicant, id) for id in (1, 2))
    for each in (declined, waiting):
        sign_ups.confirm(site, each, name="Someone", group="", now=installation.now)
    rescue = Backup(installation, tmp_path, empty_url)
    sign_ups.decline(site, study, [declined.salt], **by)
    sign_ups.close_sign_up(site, study, by="Lead", now=installation.now + timedelta(minutes=1))
    if reopened:
        sign_ups.open_sign_up(site, study, [], by="Lead", now=installation.now + timedelta(minutes=2))

    new = rescue.restore()
    assert new.sql("SELECT is_open FROM signup") == [(reopened,)]
    assert ("closed again" in rescue.said) != reopened and verify(new.site)
    kept = repr(everything_stored(new))
    assert "waiting@" in kept and "declined@" not in kept and ("unconfirmed@" in kept) == reopened


def test_a_mail_merge_link_that_its_expert_had_ended_stays_ended(installation, tmp_path, empty_url):
    installation.create().open(1)
    rescue = Backup(installation, tmp_path, empty_url)
    installation.expert(0)
    new = rescue.restore()

    def opens(person):
        ((salt,),) = new.sql(f"SELECT link_salt FROM participant WHERE id = {seat_of(new, person)}")
        visitor = new.visitor()
        visitor.open(seats.mail_merge_link(new.site, seat_of(new, person), salt, None))
        return "does not open" not in visitor.submit({"passphrase": PASSWORD, "again": PASSWORD}).text

    assert [opens(0), opens(1)] == [False, True]


@on_sqlite
def test_a_later_purge_ends_a_study_that_was_still_running_in_the_backup(installation, tmp_path):
    rescue = Backup(begun(installation), tmp_path)
    installation.close(1).open(2).rate(7, 8, 9).close(2)
    purge_contacts(installation.site, installation.study, by="Lead", now=installation.now)
    new = rescue.restore()
    assert new.sql("SELECT DISTINCT name, email FROM contact") == [("", None)]
    assert new.sql("SELECT state FROM round ORDER BY number") == [("cancelled",), ("cancelled",)]
    assert new.sql("SELECT * FROM summary") == [] and verify(new.site)
    assert new.sql("SELECT count(*) FROM mail WHERE state = 'waiting' AND participant_id > 0") == [(0,)]


@on_sqlite
def test_a_study_restored_paused_gets_back_the_time_since_the_backup(installation, tmp_path, monkeypatch):
    monkeypatch.setattr("delphi.workflow.core.site.utc_now", lambda: installation.now)
    rescue, closes = Backup(begun(installation), tmp_path), installation.round(1).closes
    installation.now += timedelta(days=10)
    new = rescue.restore("--pause")
    resume_study(new.site, new.study, by="Lead", now=new.now)
    assert new.round(1).closes == closes + timedelta(days=10)


def test_after_a_restore_a_study_waits_for_its_coordinator(
    installation, mail_server, tmp_path, empty_url, monkeypatch
):
    monkeypatch.setattr("delphi.workflow.core.site.utc_now", lambda: installation.now)
    begun(installation).coordinator()
    rescue = Backup(installation, tmp_path, empty_url)
    installation.rate(*[None] * 5, 1, 1).close(1).go(timedelta(days=1))
    mail_server.messages.clear()

    new = rescue.restore(smtp_url=mail_server.url).go(timedelta(days=5))
    assert new.round(1).state == "open" and "Paused until a coordinator resumes" in rescue.said
    assert [mail.recipients for mail in mail_server.messages] == [["lead@example.org"]]
    coordinator = new.coordinator()
    assert "Round 1 had closed after the backup" in coordinator.open("/studies/knee/").text
    assert "restored from a backup" not in coordinator.submit(button="Resume").text
    assert new.go(timedelta(seconds=1)).round(1).closes - new.now > timedelta(days=14)
    assert mail_server.about("check your answers") == [address(person) for person in range(7)]
    assert len(mail_server.messages) == 8 and verify(new.site)


def test_a_reason_that_was_redacted_after_the_backup_stays_hidden(installation, tmp_path, empty_url):
    begun(installation).answer(5, {"pain.rating": "2", "pain.reason": "An earlier slip"})
    authors = installation.close(1).export().set_index("reason").expert

    def hide(reason, text):
        by = {"by": "Lead", "now": installation.now}
        redact(
            installation.site, installation.round(1), pseudonym=authors[reason], item="pain", text=text, **by
        )

    hide("An earlier slip", "Reworded in time")
    rescue = Backup(installation, tmp_path, empty_url)
    hide("Mine alone ✓", "Reworded too late")
    new = rescue.restore()
    with new.site.db.read() as db:
        text = new.visitor().open(summary_links(new.site, db, new.study.id)[1]).html
    assert "Reworded in time" in text and "Mine alone" not in text
    assert "withheld from the panel: 1 reason" in rescue.said


def test_mail_sent_after_the_clock_was_set_back_is_not_repeated(
    installation, mail_server, tmp_path, empty_url
):
    mail_server.refusals = {address(person): "450 Later" for person in (5, 6)}
    rescue = Backup(begun(installation), tmp_path, empty_url)
    del mail_server.refusals[address(5)]
    erasure_log.catch_up(installation.go(timedelta(days=5)).site)
    mail_server.refusals = {}
    installation.go(timedelta(days=-4))
    assert len(mail_server.about("is open")) == 7
    rescue.restore("--no-pause", smtp_url=mail_server.url).go(timedelta(hours=2))
    assert len(mail_server.about("is open")) == 7 and rescue.log.read_text().count(" sent ") == 7


@on_sqlite
def test_each_refusal_says_why_and_changes_nothing(installation, tmp_path):
    rescue = Backup(begun(installation), tmp_path)
    before, whole, log = (
        everything_stored(installation),
        rescue.file.read_bytes(),
        ("--erasure-log", rescue.log),
    )
    (cut := tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    (other := tmp_path / "other.log").write_text(f"2027-03-01T11:00:00+00:00 study {'0' * 32}")
    other_key = {"DELPHI_SECRET_KEY": "another"}
    for arguments, env, words in [
        (("backup", rescue.file), installation.environment, "exists already"),
        (("backup", tmp_path / "no" / "folder"), installation.environment, "No such file"),
        (("backup", tmp_path / "b"), rescue.env, "no database in"),
        (("backup", tmp_path / "b"), installation.environment | other_key, "not the one"),
        (("restore", rescue.file), installation.environment, "not empty"),
        (("restore", rescue.file), rescue.env, "No erasure log"),
        (("restore", rescue.file, "--erasure-log", other), rescue.env, "No erasure log"),
        (("restore", rescue.file, "--erasure-log", tmp_path / "gone"), rescue.env, "gone: No such file"),
        (("restore", rescue.file, *log), rescue.env | other_key, "not the backup’s key"),
        (("restore", cut, *log), rescue.env, "damaged"),
        (("restore", rescue.log, *log), rescue.env, "not made by"),
        (("move",), installation.environment, "Set DELPHI_DATABASE_URL"),
    ]:
        done = run(*arguments, env=env)
        assert done.exit_code == 1 and words in done.stderr, (arguments, done.output)
    assert everything_stored(installation) == before and rescue.file.read_bytes() == whole
    assert not (tmp_path / "b").exists() and not list(tmp_path.rglob(".delphi-*"))
    assert run("restore", rescue.file, "--without-erasure-log", env=rescue.env).exit_code == 0
    for file in installation.site.settings.data_dir.glob("delphi.sqlite*"):
        file.rename(tmp_path / file.name)
    assert "still running" in run("restore", rescue.file, env=installation.environment).stderr


@on_sqlite
def test_a_move_to_postgresql_is_whole_or_not_at_all(installation, postgres, tmp_path):
    begun(installation).coordinator()
    installation.close(1).open(2).rate(5)
    installation.sql("INSERT INTO apitoken VALUES (41, 1, 'Revoked', 'digest', 1, '2027-03-01', NULL)")
    installation.sql("DELETE FROM apitoken")
    folder, link, exported = installation.site.settings.data_dir, installation.link(0), installation.export()
    with postgres.database("template0") as url:
        env = installation.environment | {"DELPHI_DATABASE_URL": url}
        assert "Stop the server" in run("move", env=env).stderr
        installation.sql("UPDATE mail SET error = 'a' || char(0)")  # which PostgreSQL cannot hold
        installation.site.db.close()
        assert "“mail” cannot be copied" in run("move", env=env).stderr
        assert Installation(folder, database_url=url).sql("SELECT count(*) FROM study") == [(0,)]
        with closing(sqlite3.connect(folder / "delphi.sqlite")) as old, old:
            old.execute("UPDATE mail SET error = ''")

        (folder / "delphi.sqlite.before-0002").touch()
        assert (done := run("move", env=env)).exit_code == 0, done.output
        assert [file.name for file in folder.glob("delphi.sqlite*")] == ["delphi.sqlite.moved"]
        new = Installation(folder, database_url=url)
        new.now, new.study = installation.now, installation.study
        assert new.link(0) == link and new.export().equals(exported)
        assert new.sql("SELECT nextval('apitoken_id_seq')") == [(42,)]
        new.rate(None, 6, 7).close(2)
        assert [len(study.commitments) for study in verify(new.create(slug="next", rounds=LATER).site)] == [
            2,
            0,
        ]

        (folder / "delphi.sqlite.moved").rename(folder / "delphi.sqlite")
        assert "not empty" in run("move", env=env).stderr


def protect(expert, passphrase="a long passphrase"):
    expert.follow("Protect my link")
    form = next(form for form in expert.page.forms if "again" in form.names)
    expert.submit({"passphrase": passphrase, "again": passphrase}, button=form.buttons[0]["text"])


@pytest.mark.parametrize("pause", ["--pause", "--no-pause"])
def test_a_link_that_was_guarded_after_the_backup_is_replaced(
    installation, mail_server, tmp_path, empty_url, monkeypatch, pause
):
    monkeypatch.setattr("delphi.workflow.core.site.utc_now", lambda: installation.now)
    links = [begun(installation).link(0), installation.link(1), installation.link(2)]
    protect(installation.expert(2))
    rescue = Backup(installation, tmp_path, empty_url)
    protect(installation.expert(0))
    (expert := installation.expert(1)).follow("Protect my link")
    renewed = expert.submit({"sure": "yes"}, button="Renew my link").url
    mail_server.messages.clear()

    new = rescue.restore(pause, smtp_url=mail_server.url)
    assert [new.visitor().open(link).status for link in (*links[:2], renewed)] == [404] * 3
    assert "Enter your passphrase" in new.visitor().open(links[2]).text
    if pause == "--pause":
        resume_study(new.site, new.study, by="Lead", now=new.now)
    new.go(timedelta(seconds=1))
    assert mail_server.about("check your answers") == [address(person) for person in range(7)]
    for person in (0, 1):
        assert new.link(person) in text_of(mail_server.to(address(person), "check your answers")[0])
        assert new.visitor().open(new.link(person)).status == 200
