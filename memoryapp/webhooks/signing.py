"""A webhook's secrets, which are stored encrypted, and the signatures made with them."""

import base64
import secrets
from contextlib import suppress
from datetime import datetime, timedelta

import standardwebhooks
from cryptography.fernet import InvalidToken

from accounts.tokens import decrypted, encrypted
from memoryapp.models import Webhook


def new_secret() -> str:
    """Make a secret, as it is stored."""
    return encrypted("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


def secret_of(webhook: Webhook) -> str:
    return decrypted(webhook.secret)


def overlapping(webhook: Webhook, now: datetime) -> dict[str, datetime]:
    """Return the replaced secrets that still sign, as they are stored, each with the time at which it stops."""
    ends = {secret: datetime.fromisoformat(until) for secret, until in webhook.old_secrets.items()}
    return {secret: until for secret, until in ends.items() if until > now}


def overlap_until(webhook: Webhook, now: datetime) -> datetime | None:
    return max(overlapping(webhook, now).values(), default=None)


def replace_secret(webhook: Webhook, overlap: timedelta, now: datetime) -> None:
    """Give a webhook a new secret, unsaved. No earlier one signs for longer than the overlap, or than it would have."""
    last = now + overlap
    ends = overlapping(webhook, now) | {webhook.secret: last}
    webhook.old_secrets = {secret: min(until, last).isoformat() for secret, until in ends.items() if overlap}
    webhook.secret = new_secret()


def signed_headers(webhook: Webhook, message_id: str, now: datetime, body: str) -> dict[str, str]:
    """Sign with each secret in use. If the present one was encrypted with a key that was lost, raise InvalidToken."""
    in_use = [secret_of(webhook)]
    for stored in overlapping(webhook, now):
        with suppress(InvalidToken):
            in_use.append(decrypted(stored))
    signatures = (standardwebhooks.Webhook(secret).sign(message_id, now, body) for secret in in_use)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
