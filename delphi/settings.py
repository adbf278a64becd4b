"""An installation's settings, from `DELPHI_*` environment variables."""

import ipaddress
from email.utils import parseaddr
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from werkzeug.urls import iri_to_uri

from delphi.errors import Refused

PLAIN_SMTP = "smtp+plain"
"""The scheme of a mail relay that is used without TLS, and therefore without a password."""


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked_url(url: str | None, schemes: tuple[str, ...], example: str) -> str | None:
    try:
        if url is None or ((parts := urlsplit(url)).scheme in schemes and parts.hostname and parts.port != 0):
            return url
    except ValueError:
        pass
    raise ValueError(f"write it like {example}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DELPHI_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("delphi", appauthor=False))
    database_url: str | None = Field(default=None, repr=False)
    secret_key: str | None = Field(default=None, repr=False)
    base_url: str | None = None
    smtp_url: str | None = Field(default=None, repr=False)
    smtp_oauth_token_url: str | None = None
    smtp_oauth_client_id: str | None = None
    smtp_oauth_client_secret: str | None = Field(default=None, repr=False)
    smtp_oauth_refresh_token: str | None = Field(default=None, repr=False)
    smtp_oauth_scope: str | None = None
    mail_from: str | None = None
    mail_per_minute: int = Field(default=25, ge=1)
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_name: str = "your institution"
    passwords: bool = True
    trusted_proxies: int = Field(default=0, ge=0)
    erasure_log: Path | None = None

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        return _checked_url(
            url and iri_to_uri(url.rstrip("/")), ("http", "https"), "https://delphi.example.org"
        )

    @field_validator("smtp_url")
    @classmethod
    def _mail_server(cls, url: str | None) -> str | None:
        example = "smtp://user:password@host:587, with @ : / # ? in the password as %40 %3A %2F %23 %3F"
        url = _checked_url(url, ("smtp", "smtps", PLAIN_SMTP), example)
        if url and urlsplit(url).scheme == PLAIN_SMTP and urlsplit(url).username is not None:
            raise ValueError(f"{PLAIN_SMTP} is not encrypted, so it takes no user name or password")
        return url

    @field_validator("smtp_oauth_token_url", "oidc_issuer")
    @classmethod
    def _token_server(cls, url: str | None) -> str | None:
        schemes = ("https", "http") if url and is_loopback(url) else ("https",)
        return _checked_url(url, schemes, "https://login.example.org/path")

    @model_validator(mode="after")
    def _whole_oauth(self) -> Self:
        needed = [f"smtp_oauth_{part}" for part in ("token_url", "client_id", "client_secret")]
        missing = [f"DELPHI_{name.upper()}" for name in needed if not getattr(self, name)]
        if len(missing) == len(needed) and not self.smtp_oauth_refresh_token:
            return self
        if missing:
            raise ValueError(f"OAuth for mail also needs {' and '.join(missing)}")
        if not urlsplit(self.smtp_url or "").username:
            example = "smtp://study%40example.org@smtp.office365.com:587"
            raise ValueError(f"DELPHI_SMTP_URL: with OAuth it names the mailbox, like {example}")
        return self

    @model_validator(mode="after")
    def _whole_provider(self) -> Self:
        needed = [f"oidc_{part}" for part in ("issuer", "client_id", "client_secret")]
        missing = [f"DELPHI_{name.upper()}" for name in needed if not getattr(self, name)]
        if missing and (len(missing) < len(needed) or not self.passwords):
            raise ValueError(f"Signing in through a provider also needs {' and '.join(missing)}")
        return self

    @field_validator("mail_from")
    @classmethod
    def _sender(cls, sender: str | None) -> str | None:
        if sender and ("@" not in (address := parseaddr(sender)[1]) or not address.isascii()):
            raise ValueError("write it like study@example.org or Knee study <study@example.org>")
        return sender

    @property
    def oidc_metadata_url(self) -> str:
        return f"{(self.oidc_issuer or '').rstrip('/')}/.well-known/openid-configuration"

    @classmethod
    def load(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            place = f"DELPHI_{str(fault['loc'][0]).upper()}: " if fault["loc"] else ""
            raise Refused(f"{place}{cause}.") from None
