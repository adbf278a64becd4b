"""Find the seat that an expert's link belongs to, and check what the expert may open."""

import hmac
from contextlib import suppress
from dataclasses import replace
from functools import partial
from secrets import token_hex
from typing import Any

from flask import Response, abort, after_this_request, redirect, request
from sqlmodel import Session

from delphi.i18n import language, spoken
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of
from delphi.store.connections.failures import OUTAGE
from delphi.web.pages import current_site, form_text, page
from delphi.web.security import set_cookie, throttle
from delphi.workflow.answers.domains import needs_domains
from delphi.workflow.answers.lesson import needs_lesson
from delphi.workflow.answers.profiles import choose_language, has_language
from delphi.workflow.panel.link_safety import browser_key, note_browser, other_browsers
from delphi.workflow.studies.passphrases import unlock_proof
from delphi.workflow.studies.seats import Seat, find_seat, needs_consent, needs_first_consent
from delphi.workflow.studies.studies import translated_protocol

UNLOCK_COOKIE, LANGUAGE_COOKIE, _BROWSER_COOKIE = "unlocked", "language", "browser"


def home(token: str) -> str:
    return f"{request.script_root}/e/{token}"


def this_browser(seat: Seat) -> str:
    return browser_key(current_site(), seat, request.cookies.get(_BROWSER_COOKIE, ""))


def _watch_browser(seat: Seat, response: Response) -> Response:
    """Keep track of the browsers that use a link.

    Mail scanners open links too, so a browser is given its cookie by a GET and noted only by a POST.
    """
    if request.method != "POST":
        if _BROWSER_COOKIE not in request.cookies:
            set_cookie(response, _BROWSER_COOKIE, token_hex(16), days=365, path=home(""))
    elif (browser := this_browser(seat)) not in seat.browsers:
        with suppress(*OUTAGE):  # the request itself was carried out, and its reply must still go
            note_browser(current_site(), seat, browser, now=current_site().now())
    return response


def _browser_language(protocol: Protocol) -> str:
    """Return the language chosen on the passphrase page, or else the browser's own if it is offered."""
    offered = languages_of(protocol)
    if (chosen := request.cookies.get(LANGUAGE_COOKIE, "")) in offered:
        return chosen
    return request.accept_languages.best_match(offered) or protocol.language


def seat_for(db: Session, token: str, *, in_browser: bool = True) -> Seat:
    """Return the seat of a link, and switch to its language. An unknown link is a 404."""
    site = current_site()
    seat = find_seat(site, db, token, now=site.now()) or abort(404)
    # The limit is for each link, since a whole hospital may share one network address.
    throttle(3_000, "seat", seat.id)
    # The team may hold a locked link, and a chosen language would show that it has been used.
    if is_locked(seat) or (seat.protocol.translations and not seat.consented and not has_language(db, seat)):
        code = _browser_language(seat.protocol)
        seat = replace(seat, protocol=translated_protocol(site, db, seat.study, code), language=code)
    if in_browser and not is_locked(seat):
        after_this_request(partial(_watch_browser, seat))
    spoken.set(seat.language)
    return seat


def is_locked(seat: Seat) -> bool:
    """Say whether this browser has yet to give the link's passphrase."""
    if not seat.needs_passphrase:
        return False
    if seat.superseded or not seat.passphrase_hash:
        return True
    proof = request.cookies.get(UNLOCK_COOKIE, "").encode()
    return not hmac.compare_digest(proof, unlock_proof(current_site(), seat.passphrase_hash).encode())


def require_admitted(db: Session, token: str) -> Seat:
    """Return the seat of a link, or redirect if the expert has yet to give their passphrase or consent."""
    seat = seat_for(db, token)
    # What is sent from a page that was open during an amendment is still saved. The next page asks again.
    if is_locked(seat) or (needs_first_consent if request.method == "POST" else needs_consent)(seat):
        abort(redirect(home(token), 303))
    return seat


def switch_language(seat: Seat) -> bool:
    """Follow a language button, if one was pressed. Save first: numbers are typed in the page's language."""
    if chosen := form_text("language"):
        choose_language(current_site(), seat, chosen, now=current_site().now())
    return bool(chosen)


def require_domains(seat: Seat, token: str) -> None:
    """Redirect an expert who has domains to decide on, or whose choice leaves nothing to answer."""
    if seat.round and seat.round.offered and (needs_domains(seat) or not seat.round.items):
        abort(redirect(f"{home(token)}/domains", 303))


def require_lesson(db: Session, seat: Seat, token: str) -> None:
    if needs_lesson(db, seat):
        abort(redirect(f"{home(token)}/lesson", 303))


def expert_page(template: str, seat: Seat, token: str, /, **context: Any) -> Response:
    browser = this_browser(seat)
    return page(
        f"expert/{template}.html",
        seat=seat,
        study=seat.protocol,
        appearance=seat.protocol.appearance,
        home=home(token),
        here=request.path.removeprefix(f"/e/{token}") if request.method == "GET" else "",
        languages={code: language(code).name for code in languages_of(seat.protocol)},
        new_browsers=other_browsers(seat, browser, only_new=True),
        browser_is_known=browser in seat.browsers,
        **context,
    )
