"""The files of a study's record, as a reader or a forger would handle them."""

import json
import re
from hashlib import sha256
from io import BytesIO
from zipfile import ZipFile

from markupsafe import Markup

from delphi.reports.record.blocks import Table, as_html
from delphi.reports.templating import render
from delphi.workflow.record.pack_contents import pack_of
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.record_files import record_file
from delphi.workflow.record.statements import store_statement
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.studies import find_study


def unpacked(content):
    archive = ZipFile(BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def made_file(installation, name):
    """Make one of the record's files, with HTML in the place of each PDF. An archive is unpacked."""
    content = record_file(installation.site, installation.study, name, str.encode)
    return unpacked(content) if name.endswith(".zip") else content.decode()


def is_sound(installation):
    return verify(installation.site) and recompute(made_file(installation, "bundle.zip")).matches


def forged(files, name, change):
    """Change one file of a bundle, and correct the manifest to match."""
    content, manifest = change(files[name]), json.loads(files["manifest.json"])
    assert content != files[name]
    manifest["files"][name] = sha256(content).hexdigest()
    return files | {name: content, "manifest.json": json.dumps(manifest).encode()}


def add_statement(installation, topic, text="Said.", **more):
    return store_statement(
        installation.site, installation.study, topic, text=text, **more, by="Lead", now=installation.now
    )


def visible_text(html):
    return Markup(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL).replace("<t", " <t")).striptags()


def pack(installation):
    with installation.site.db.read() as db:
        return pack_of(installation.site, db, find_study(db, installation.study.slug))


def pack_text(installation):
    """Return the words of the manuscript, the supplement and the note that comes with them."""
    own = pack(installation)
    html = as_html(own.report.title, [*own.manuscript, *own.supplement], own.report.appearance)
    return visible_text(html) + render("record/pack.txt", pack=own)


def paper(installation):
    """Return the rows of the manuscript's tables by caption, and the caption of its leading figure."""
    own = pack(installation)
    tables = (block for block in own.manuscript if isinstance(block, Table))
    return {each.caption: each.body for each in tables}, own.figures[1].caption


def dossier_text(installation):
    return visible_text(
        record_file(installation.site, installation.study, "dossier.pdf", str.encode).decode()
    )
