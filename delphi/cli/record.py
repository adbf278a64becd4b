from pathlib import Path

import click

from delphi.errors import Refused, writing


@click.command()
@click.argument("slug")
@click.option("--out", type=click.Path(path_type=Path), default=".", help="The folder to write into.")
@click.option(
    "--only", type=click.Choice(["bundle", "dossier", "pack", "workbook"]), help="Write just this one."
)
@click.option("--with-names", is_flag=True, help="Name who gave each judgment. This is recorded.")
def record(slug: str, out: Path, only: str | None, with_names: bool) -> None:
    """Write a study’s dossier, publication pack, bundle and workbook."""
    from delphi.reports.pdf import PangoMissing, to_pdf
    from delphi.reports.plain_text import printable
    from delphi.settings import Settings
    from delphi.workflow.core.site import Site
    from delphi.workflow.record.record_files import FILES, WITH_NAMES, record_file
    from delphi.workflow.record.statements import account_of
    from delphi.workflow.studies.studies import find_study

    site = Site(Settings.load())
    with site.db.read() as db:
        study = find_study(db, slug)
        account = account_of(site, db, study)
    names = [WITH_NAMES if with_names and name == "dossier.pdf" else name for name in FILES]
    unwritten = None
    for name in (name for name in names if name.startswith(only or "")):
        try:
            content, path = record_file(site, study, name, to_pdf), out / f"{slug}-{name}"
        except PangoMissing as refusal:
            unwritten = Refused(f"The dossier was not written. {refusal}")
            continue
        with writing(path):
            out.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        click.echo(f"Wrote {path}")
    lines = [f"Version {account.version[:12]}. {account.standing}"]
    click.echo(printable("\n".join(lines + [f"Missing. {gap.text}" for gap in account.missing])))
    if unwritten:
        raise unwritten
