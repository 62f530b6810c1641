"""Second factors, and people's accounts at the single sign-on provider. allauth keeps the rows of both."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from cryptography.fernet import InvalidToken

from accounts.locks import lock, writing
from accounts.models import Person
from accounts.tokens import decrypted, encrypted

RECOVERY_CODES = Authenticator.Type.RECOVERY_CODES
# The key under which each type keeps its secret. A passkey has only a public key.
SECRETS = {Authenticator.Type.TOTP: "secret", RECOVERY_CODES: "seed"}


@dataclass(frozen=True)
class Proofs:
    """What a person can prove who they are with. A row is named by when it was made, as a restore reuses ids."""

    factors: set[datetime]
    provider_accounts: set[datetime]
    # One bit for each recovery code.
    used_codes: int


# Called in the transaction that changes someone's proofs. Apps add theirs in `ready()`.
ON_PROOFS_SET: list[Callable[[Person, Proofs, datetime], None]] = []


def has_second_factor(person: Person) -> bool:
    return bool(Authenticator.objects.filter(user=person).exclude(type=RECOVERY_CODES).exists())


def _proofs_of(person: Person) -> Proofs:
    factors = list(Authenticator.objects.filter(user=person))
    return Proofs(
        factors={factor.created_at for factor in factors},
        provider_accounts=set(SocialAccount.objects.filter(user=person).values_list("date_joined", flat=True)),
        used_codes=next((factor.data["used_mask"] for factor in factors if factor.type == RECOVERY_CODES), 0),
    )


@contextmanager
def changing_proofs(person: Person, now: datetime) -> Iterator[None]:
    """Make the block one transaction, which tells `ON_PROOFS_SET` if it changed the person's proofs."""
    with writing():
        lock("person", person.tenant_id, person.handle)
        before = _proofs_of(person)
        yield
        if (after := _proofs_of(person)) != before:
            for tell in ON_PROOFS_SET:
                tell(person, after, now)


def remove_factors(person: Person, now: datetime) -> bool:
    """Remove all of a person's second factors and recovery codes, and say whether they had any."""
    with changing_proofs(person, now):
        return bool(Authenticator.objects.filter(user=person).delete()[0])


def keep_only(person: Person, proofs: Proofs, at: datetime) -> None:
    """Take from a restored person what they no longer had at that time. What they have made since stays."""
    factors = Authenticator.objects.filter(user=person)
    factors.filter(created_at__lte=at).exclude(created_at__in=proofs.factors).delete()
    accounts = SocialAccount.objects.filter(user=person, date_joined__lte=at)
    accounts.exclude(date_joined__in=proofs.provider_accounts).delete()
    if not has_second_factor(person):
        factors.delete()
    for codes in factors.filter(type=RECOVERY_CODES, created_at__in=proofs.factors):
        codes.data["used_mask"] |= proofs.used_codes
        codes.save(update_fields=["data"])


def encrypt_again(old_key: str, new_key: str) -> None:
    for factor in Authenticator.objects.filter(type__in=SECRETS):
        name = SECRETS[factor.type]
        # One that was encrypted with a lost key stays unreadable until an admin resets it.
        with suppress(InvalidToken):
            factor.data[name] = encrypted(decrypted(factor.data[name], old_key), new_key)
            factor.save(update_fields=["data"])
