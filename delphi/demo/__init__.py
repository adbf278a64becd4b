"""Four throw-away studies whose simulated panels go through the real use cases, and a tour of them."""

import secrets

from delphi.demo.meetings import start_nominal_group
from delphi.demo.scripted import play_script
from delphi.web.coordinator.demo import Tour
from delphi.workflow.accounts.coordinators import create_first_coordinator
from delphi.workflow.core.site import Site


def create_demo(site: Site) -> Tour:
    """Fill an empty installation with the demo's studies, and return the links that its tour needs."""
    coordinator = create_first_coordinator(
        site,
        email="coordinator@example.org",
        name="Demo coordinator",
        password=secrets.token_hex(16),
        now=site.now(),
    )
    seats = {slug: play_script(site, coordinator, slug) for slug in ("frailty", "knee", "sepsis")}
    return Tour(coordinator, seats, *start_nominal_group(site, coordinator))
