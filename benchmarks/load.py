"""Experts who each save every 5 s on `delphi serve`, while another study's round closes and its PDF is made.

    python -m benchmarks.load [EXPERTS [SECONDS]]

It runs on loopback. A save's time counts from the moment it was due, so a queue cannot hide.
"""

import asyncio
import os
import re
import socket
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
from sqlmodel import func, select

from benchmarks.study import DAY, ITEMS, admit, fill, simulated_study
from delphi.settings import Settings
from delphi.store.models.studies import Revision, Round
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.core.site import Site
from delphi.workflow.ops.engine import tick
from tests.support.processes import COMMAND, environment, serving

EVERY = 5
CLOSING_PANEL = 1_000


class Browser:
    """An HTTP client that keeps its connection open for as long as the server does."""

    def __init__(self, port):
        self.port, self.connection = port, None

    async def request(self, path, fields=None):
        """Send a request, and return the reply’s status and body."""
        reader, writer = self.connection = self.connection or await asyncio.open_connection(
            "127.0.0.1", self.port
        )
        body = urlencode(fields or {})
        writer.write(
            f"{'POST' if fields else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Content-Length: {len(body)}\r\n"
            f"Content-Type: application/x-www-form-urlencoded\r\n\r\n{body}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        content = await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        if "connection: close" in head:
            self.connection = writer.close()
        return int(head.split()[1]), content


class Run:
    def __init__(self, site, port, server, seconds):
        self.site, self.port, self.server = site, port, psutil.Process(server.pid)
        self.start = time.monotonic() + 2
        self.end = self.start + seconds
        self.phase, self.errors = "Saves alone", 0
        self.times, self.memory = defaultdict(list), defaultdict(list)

    async def expert(self, link):
        rng, browser = Random(), Browser(self.port)
        for k, due in enumerate(np.arange(self.start + rng.uniform(0, EVERY), self.end, EVERY)):
            await asyncio.sleep(due - time.monotonic())
            phase, fields = self.phase, {f"q{k}.rev": "0.0", f"q{k}.rating": rng.randint(1, 9)}
            fields |= {"tab": "load", "sequence": k + 1, f"q{k}.reason": ""}
            status, _ = await browser.request(f"{urlsplit(link).path}/1/save", fields)
            self.errors += status != 200
            self.times[phase].append(1000 * (time.monotonic() - due))

    async def other_study(self, study):
        await asyncio.sleep(2 + (self.end - self.start) / 4)

        def deadline_passes():
            with self.site.db.write() as db:
                db.exec(select(Round).where(Round.study_id == study.id)).first().closes = self.site.now()

        await asyncio.to_thread(deadline_passes)
        self.phase, links = "While a round closes", {}
        while not links:
            await asyncio.sleep(0.1)
            with self.site.db.read() as db:
                links = summary_links(self.site, db, study.id)
        self.phase, browser = "While its PDF is made", Browser(self.port)
        while (status := (await browser.request(f"{urlsplit(links[1]).path}report.pdf"))[0]) == 202:
            await asyncio.sleep(0.5)
        assert status == 200
        self.phase = "Saves alone"

    async def watch_memory(self):
        """The server's resident memory, and that of all its processes with shared pages counted once."""
        while time.monotonic() < self.end:
            with suppress(psutil.NoSuchProcess):
                processes = [self.server, *self.server.children(recursive=True)]
                sizes = await asyncio.to_thread(list, map(psutil.Process.memory_full_info, processes))
                self.memory[self.phase].append((sizes[0].rss, sizes[0].rss + sum(s.uss for s in sizes[1:])))
            await asyncio.sleep(0.2)

    async def all(self, links, closing):
        await asyncio.gather(*map(self.expert, links), self.other_study(closing), self.watch_memory())


def main(experts=1_000, seconds=60):
    with TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        site = Site(Settings.model_construct(data_dir=Path(folder)))
        began = site.now() - timedelta(hours=1)
        busy, links = simulated_study(site, "busy", experts, ITEMS, began, DAY)
        closing, others = simulated_study(site, "closing", CLOSING_PANEL, ITEMS, began, DAY)
        tick(site, site.now())
        admit(site, links, site.now())
        fill(site, others, site.now())
        os.sync()

        log = Path(folder, "log")
        with serving([*COMMAND, "serve"], port, env=environment(data_dir=folder), log=log) as server:
            asyncio.run((run := Run(site, port, server, seconds)).all(links, closing))
        with site.db.read() as db:
            saved = select(func.count()).select_from(Revision).join(Round).where(Round.study_id == busy.id)
            stored = db.exec(saved).one()

    for each in (run.times, run.memory):
        each["All"] = [value for values in each.values() for value in values]
    print("| | Saves | Median, ms | p99, ms | Slowest, ms | Server, MB | With its subprocesses, MB |")
    print("|---|---|---|---|---|---|---|")
    for phase, times in run.times.items():
        figures = (len(times), *np.percentile(times, [50, 99, 100]), *np.max(run.memory[phase], axis=0) / 1e6)
        print(f"| {phase} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")
    print(f"\nErrors: {run.errors}. Stored: {stored:,}. Goals: p99 under 250 ms, no error, under 300 MB.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
