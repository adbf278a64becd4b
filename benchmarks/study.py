"""A running study's work, as CPU time of the server beside a bare request under the same server.

    python -m benchmarks.study [EXPERTS [ITEMS]]

The clients and the mail server run in other processes, on loopback, and are not counted.
"""

import gzip
import http.client
import multiprocessing
import socket
import subprocess
import sys
import threading
from datetime import timedelta
from io import StringIO
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

from flask import Flask
from sqlmodel import select

from benchmarks.timing import cpu
from delphi.files.judgments import write_judgments
from delphi.protocol.panel import Invitee
from delphi.protocol.study import Protocol
from delphi.reports.documents import document_html
from delphi.reports.pdf import to_pdf_in_subprocess
from delphi.reports.templating import compile_pages
from delphi.settings import Settings
from delphi.store.models.studies import Participant
from delphi.tuning import tune
from delphi.web import server
from delphi.web.app import create_app
from delphi.web.proxy import behind_proxy
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.judgments import export_table
from delphi.workflow.answers.results.summaries import report_on, summary_links
from delphi.workflow.answers.saving import save_answers
from delphi.workflow.core.site import Site, utc_now
from delphi.workflow.mail.sending import send_due_mail
from delphi.workflow.ops.engine import tick
from delphi.workflow.studies.seats import expert_link, find_seat, give_consent
from delphi.workflow.studies.studies import create_study

WALKERS, ITEMS = 20, 100
DAY = timedelta(days=1)


class Client:
    def __init__(self, link):
        self.connection, self.path = http.client.HTTPConnection(urlsplit(link).netloc), urlsplit(link).path

    def call(self, path, data=None):
        headers = {"Accept-Encoding": "gzip", "Content-Type": "application/x-www-form-urlencoded"}
        self.connection.request("GET" if data is None else "POST", path, data and urlencode(data), headers)
        response = self.connection.getresponse()
        body = response.read()
        assert response.status in (200, 303), (path, response.status)
        if response.status == 303:
            return self.call(response.getheader("Location"))
        return gzip.decompress(body) if response.getheader("Content-Encoding") else body


def fetch(link, times):
    client = Client(link)
    for _ in range(times):
        client.call(client.path)


def walk(links, number, items):
    """Go through each questionnaire without JavaScript, from the link to the closing page."""
    for link in links:
        client = Client(link)
        if b'name="consent"' in client.call(client.path):
            client.call(client.path, {"consent": "yes"})
        for page, start in enumerate(range(0, items, 25), 1):
            fields = {}
            for k in range(start, min(start + 25, items)):
                fields |= {f"q{k}.rev": "0.0", f"q{k}.rating": k % 9 + 1, f"q{k}.reason": ""}
            client.call(f"{client.path}/{number}/{page}", fields)
        assert b"Thank you" in client.call(f"{client.path}/{number}/review", {"tab": "walk"})


def autosave(link, times, items):
    client = Client(link)
    for k in range(times):
        fields = {"tab": "t", "sequence": k + 1, f"q{k % items}.rev": "1.1", f"q{k % items}.reason": ""}
        client.call(
            f"{client.path}/1/save", fields | {f"q{k % items}.rating": (k % items + k // items + 1) % 9 + 1}
        )


def serve(app, listener):
    threading.Thread(target=server.run, args=(app, listener), daemon=True).start()


def simulated_study(site, slug, experts, items, start, length):
    """Create a study with two rounds of ratings and three groups. Return it and its experts' links."""
    protocol = Protocol(
        slug=slug,
        title="A simulated study",
        rounds=[{"opens": start + k * length, "closes": start + (k + 1) * length} for k in range(2)],
        items=[
            {"id": f"q{k}", "kind": "rating", "text": f"How important is outcome {k}?"} for k in range(items)
        ],
    )
    panel = [Invitee(f"p{k}@example.org", f"Panellist {k}", f"Group {k % 3}") for k in range(experts)]
    study = create_study(site, protocol, panel, now=start)
    with site.db.read() as db:
        seats = db.exec(select(Participant).where(Participant.study_id == study.id))
        return study, [expert_link(site, seat.id, seat.link_salt) for seat in seats]


def admit(site, links, now):
    """Give each expert's consent, and return their seats."""
    with site.db.read() as db:
        seats = [find_seat(site, db, link.rpartition("/")[2], now=now) for link in links]
    for seat in seats:
        give_consent(site, seat, now=now)
    return seats


def fill(site, links, now):
    """Save a random rating of every item for each expert."""
    rng = Random()
    for seat in admit(site, links, now):
        submissions = {
            item: Submission(
                Part({"rating": str(min(max(round(rng.gauss(2 + k % 7, 1.5)), 1), 9))}, None),
                Part(Note(f"A simulated reason, number {rng.random()}" if rng.random() < 0.05 else ""), None),
            )
            for k, item in enumerate(seat.round.items)
        }
        save_answers(site, seat, seat.round, submissions, now=now)


def measure(folder, smtp_port, clients, experts, items):
    """Yields the work, its CPU seconds and its goal at the usual size."""
    bare, (listener, address) = Flask("bare"), server.listen("127.0.0.1", 0)
    bare.get("/")(lambda: "")
    serve(bare, listener)
    tune()
    clients.apply(fetch, (address + "/", 200))
    yield "Bare request", cpu(clients.apply, fetch, (address + "/", 2_000)) / 2_000, ""

    now, (listener, address) = [utc_now()], server.listen("127.0.0.1", 0)
    given = {"base_url": address, "smtp_url": f"smtp://127.0.0.1:{smtp_port}", "mail_per_minute": 10**6}
    site = Site(Settings.model_construct(data_dir=folder, **given), clock=lambda: now[0])
    serve(behind_proxy(create_app(site), site), listener)
    compile_pages()
    tune()
    study, links = simulated_study(site, "timed", experts, items, now[0], DAY)
    yield f"{experts:,} invitations", cpu(lambda: (tick(site, now[0]), send_due_mail(site))), "1.9 s"

    def questionnaires(number):
        clients.apply(walk, (links[:1], number, items))
        return cpu(clients.apply, walk, (links[1 : WALKERS + 1], number, items)) / WALKERS

    yield f"Questionnaire of {items} items", questionnaires(1), "50 ms or 125 bare"
    yield "Autosave", cpu(clients.apply, autosave, (links[0], 500, items)) / 500, "6 bare"

    def summary(number):
        with site.db.read() as db:
            return summary_links(site, db, study.id)[number]

    def export():
        with site.db.read() as db:
            write_judgments(export_table(site, db, study), StringIO())

    def pdf():
        with site.db.read() as db:
            to_pdf_in_subprocess(document_html(report_on(site, db, study, 1, "panel"), ".pdf"))

    fill(site, links[WALKERS + 1 :], now[0])
    now[0] += DAY
    yield "Close and analyse round 1", cpu(tick, site, now[0]), "0.8 s"
    yield "Its page, first visit", cpu(clients.apply, fetch, (summary(1), 1)), "50 ms"
    yield "Its page", cpu(clients.apply, fetch, (summary(1), 20)) / 20, "50 ms"
    yield "Its export", cpu(export), "0.35 s"
    start_up = cpu(to_pdf_in_subprocess, "<html lang=en><title>Empty</title>")
    yield "Starting a PDF’s process", start_up, ""
    yield "Its PDF, without that", cpu(pdf) - start_up, "3 s"

    tick(site, now[0])
    yield "Questionnaire with feedback", questionnaires(2), ""
    fill(site, links[WALKERS + 1 :], now[0])
    now[0] += DAY
    yield "Close and analyse round 2", cpu(tick, site, now[0]), ""


def main(experts=1_000, items=ITEMS):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sink = [sys.executable, "-m", "aiosmtpd", "-n", "-l", f"127.0.0.1:{port}", "-c", "aiosmtpd.handlers.Sink"]
    with TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as clients:
        mail_server = subprocess.Popen(sink)
        try:
            print("| Work | CPU | Bare requests | Goal |\n|---|---|---|---|")
            bare = None
            for work, seconds, goal in measure(Path(folder), port, clients, experts, items):
                bare = bare or seconds
                milliseconds = f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f} ms"
                print(f"| {work} | {milliseconds} | {seconds / bare:,.1f} | {goal} |", flush=True)
        finally:
            mail_server.terminate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
