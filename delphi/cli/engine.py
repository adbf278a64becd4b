import click


@click.command()
def engine() -> None:
    """Run the round engine and the outbox, beside gunicorn. Any number may run."""
    import time

    from delphi.cli._serving import engine_running, print_startup_notes
    from delphi.workflow.core.site import shared_site

    site = shared_site()
    site.serves_pages = False
    click.echo(f"Running the rounds of {site.base_url}", err=True)
    print_startup_notes(site)
    with engine_running(site):
        while True:  # Ctrl+C ends a sleep on every system.
            time.sleep(3600)
