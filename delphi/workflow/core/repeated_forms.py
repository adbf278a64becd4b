"""Carry a form out once, however often it arrives and whichever process gets it.

`form` is a text that stands for one form with all its fields. It holds a random id and is never stored.
"""

import time
from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import delete, select, update
from sqlalchemy.dialects import postgresql, sqlite

from delphi.errors import Refused
from delphi.i18n import _
from delphi.store.connections.database import table
from delphi.store.models.repeated_forms import Submission
from delphi.workflow.core.site import Site

_HANDLED_WITHIN = timedelta(minutes=5)
"""After this long, the process that took a form is assumed to have died."""
_KEPT_FOR = timedelta(days=1)
_WAITS, _SECONDS_A_WAIT = 300, 0.1
_submissions = table(Submission)
_c = _submissions.c


def _cipher(site: Site, form: str) -> Fernet:
    """Return the cipher for a form's reply. A reply can hold names, which an erasure could not find here."""
    return site.links.cipher("reply", form)


def _claim(site: Site, key: str, sender: str) -> bool:
    """Try to become the one request that handles this form."""
    now, insert = site.now(), sqlite.insert if site.db.is_sqlite else postgresql.insert
    # Once a browser has sent another form, the reply to its earlier one may no longer be true.
    outdated = (_c.expires <= now) | ((_c.sender == sender) & (_c.key != key) & _c.reply.is_not(None))
    new = insert(_submissions).values(key=key, sender=sender, expires=now + _HANDLED_WITHIN)
    with site.db.write() as db:
        unlocked = select(_c.key).where(outdated).with_for_update(skip_locked=True)
        db.connection().execute(delete(_submissions).where(_c.key.in_(unlocked)))
        return db.connection().scalar(new.on_conflict_do_nothing().returning(_c.key)) is not None


def earlier_reply(site: Site, form: str, *, sender: str) -> bytes | None:
    """Return the reply that this form already got. After None, handle it and call `finish`."""
    key, sender = site.links.seal("submission", form), site.links.seal("sender", sender)
    for _wait in range(_WAITS):
        with site.db.read() as db:
            found = (
                db.connection()
                .execute(select(_c.reply).where(_c.key == key, _c.expires > site.now()))
                .first()
            )
        if found is None and _claim(site, key, sender):
            return None
        if found and found.reply:
            return _cipher(site, form).decrypt(found.reply)
        time.sleep(_SECONDS_A_WAIT)
    raise Refused(_("This form was already sent, and has had no reply yet. Check whether it took effect."))


def finish(site: Site, form: str, reply: bytes | None) -> None:
    """Keep the reply for a repeat of the form. With None, a repeat is handled afresh."""
    its_own = _c.key == site.links.seal("submission", form)
    with site.db.write() as db:
        if reply is None:
            db.connection().execute(delete(_submissions).where(its_own))
        else:
            kept = {"reply": _cipher(site, form).encrypt(reply), "expires": site.now() + _KEPT_FOR}
            db.connection().execute(update(_submissions).where(its_own).values(kept))
