"""The mail settings in force: the environment's, and otherwise those that were saved in the browser."""

import time
from urllib.parse import quote

from cryptography.fernet import Fernet, InvalidToken

from delphi.settings import Settings
from delphi.store.models.mail_server import MailAccount
from delphi.workflow.core.links import Links
from delphi.workflow.core.site import Site

_KEPT_SECONDS = 2
"""Every page asks whether mail can be sent, so another process's change may show this late."""


def password_cipher(links: Links) -> Fernet:
    return links.cipher("mail password", "")


def with_account(settings: Settings, links: Links, account: MailAccount | None) -> Settings:
    """Fill in what the environment leaves open. An account that was saved under another key is ignored."""
    if settings.smtp_url or not account:
        return settings
    try:
        password = password_cipher(links).decrypt(account.password)
    except InvalidToken:
        return settings
    login = f"{quote(account.username, safe='')}:{quote(password, safe='')}@" if account.username else ""
    host = f"[{account.host}]" if ":" in account.host else account.host
    saved = {"mail_from": account.sender, "mail_per_minute": account.per_minute}
    saved = {name: value for name, value in saved.items() if name not in settings.model_fields_set}
    return settings.model_copy(
        update=saved | {"smtp_url": f"{account.scheme}://{login}{host}:{account.port}"}
    )


def mail_settings(site: Site, *, fresh: bool = False) -> Settings:
    if site.settings.smtp_url:
        return site.settings
    if fresh or not site.mail_settings or site.mail_settings[0] < time.monotonic():
        with site.db.read() as db:
            settings = with_account(site.settings, site.links, db.get(MailAccount, 1))
        site.mail_settings = time.monotonic() + _KEPT_SECONDS, settings
    return site.mail_settings[1]
