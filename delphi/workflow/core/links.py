"""Link tokens. They are derived from the secret key, differently for each purpose, and are never stored."""

import hmac
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field

from cryptography.fernet import Fernet


@dataclass(frozen=True)
class Links:
    secret: str = field(repr=False)

    def seal(self, purpose: str, salt: str) -> str:
        """Return a keyed hash of 128 bits, in hexadecimal so that no mail program cuts it short."""
        return hmac.digest(self.secret.encode(), f"{purpose}\0{salt}".encode(), "sha256")[:16].hex()

    def cipher(self, purpose: str, salt: str) -> Fernet:
        """Return a cipher whose key derives from the secret key, as a seal does."""
        return Fernet(urlsafe_b64encode(self.seal(purpose, salt).encode()))

    def token(self, purpose: str, id: int, salt: str) -> str:
        return f"{id}-{self.seal(purpose, f'{id}-{salt}')}"

    def holds(self, token: str, purpose: str, id: int, salt: str) -> bool:
        """Say whether a token is the genuine one for this purpose, id and salt."""
        return hmac.compare_digest(token.encode(), self.token(purpose, id, salt).encode())


def id_in_token(token: str) -> int:
    """Return the id that a token claims, or 0 if it is malformed."""
    digits = token.partition("-")[0]
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else 0
