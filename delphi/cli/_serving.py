"""What `serve`, `engine` and `demo` share."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click
from flask import Flask

from delphi.reports.templating import compile_pages
from delphi.tuning import tune
from delphi.web import server
from delphi.web.proxy import behind_proxy
from delphi.worker import running
from delphi.workflow.accounts.coordinators import setup_token
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.core.site import Site
from delphi.workflow.ops.preparing import prepare_recent_pages


def print_startup_notes(site: Site) -> None:
    """Print what an operator must know at start-up: why mail cannot go, and the first account's link."""
    if problem := mail_config_problem(site):
        click.echo(f"{problem} Each study’s page offers a mail-merge file.", err=True)
    with site.db.read() as db:
        if token := setup_token(site, db):
            click.echo(
                f"Create the first coordinator with this one-time link:\n{site.base_url}/setup/{token}"
            )


@contextmanager
def engine_running(site: Site) -> Iterator[None]:
    """Run the round engine in the background until the block ends."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    # SIGTERM exits cleanly, as Ctrl+C does, so that a mail that is being sent is marked as sent.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    tune()
    with running(site):
        yield
    site.db.close()


def serve_until_stopped(site: Site, app: Flask, listener: socket.socket) -> None:
    compile_pages()
    with engine_running(site):
        threading.Thread(target=prepare_recent_pages, args=(site,), daemon=True).start()
        server.run(behind_proxy(app, site), listener)
