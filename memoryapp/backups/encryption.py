"""Encrypting a backup in the age format, so that the `age` program can open it too."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pyrage
from pyrage import ssh, x25519

from accounts.errors import Invalid

BEGINNINGS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
KEY_FILE_BYTES = 2**20

Recipient: TypeAlias = x25519.Recipient | ssh.Recipient
Identity: TypeAlias = x25519.Identity | ssh.Identity


def recipient_named(text: str) -> Recipient:
    """Parse a public key. A refusal never repeats it, as it may be a private key given by mistake."""
    try:
        return (ssh.Recipient if text.lstrip().startswith("ssh-") else x25519.Recipient).from_str(text.strip())
    except pyrage.RecipientError:
        raise Invalid("--encrypt-to takes a public key, which starts with age1, ssh-ed25519 or ssh-rsa.") from None


def encrypt(source: Path, target: Path, recipients: Sequence[Recipient]) -> None:
    try:
        with source.open("rb") as plain, target.open("wb") as sealed:
            pyrage.encrypt_io(plain, sealed, list(recipients))
    except pyrage.EncryptError as error:
        raise Invalid(f"Cannot write the encrypted backup: {error}.") from None


def decrypt(source: Path, target: Path, identity_files: Sequence[Path], name: str) -> None:
    if not identity_files:
        raise Invalid(f"{name} is encrypted. Give its private key with --identity FILE.")
    identities = [identity for path in identity_files for identity in _identities_in(path)]
    with source.open("rb") as sealed, target.open("wb") as plain:
        try:
            pyrage.decrypt_io(sealed, plain, identities)
        except (pyrage.DecryptError, OSError) as error:
            if "No matching keys" in str(error):
                raise Invalid(f"{name} was not encrypted to any key given with --identity.") from None
            raise Invalid(f"Cannot decrypt {name}, which may be cut short or damaged: {error}.") from None


def _identities_in(path: Path) -> list[Identity]:
    try:
        with path.open("rb") as file:
            content = file.read(KEY_FILE_BYTES)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    if content.startswith(BEGINNINGS):
        raise Invalid(f"{path} is itself encrypted. Decrypt it with `age --decrypt` first.")
    try:
        if content.startswith(b"-----BEGIN"):
            return [ssh.Identity.from_buffer(content)]
        lines = map(str.strip, content.decode("utf-8-sig").splitlines())
        if found := [x25519.Identity.from_str(line) for line in lines if line and not line.startswith("#")]:
            return found
    except (pyrage.IdentityError, UnicodeDecodeError):
        pass
    raise Invalid(f"{path} is neither what age-keygen writes nor an SSH private key without a passphrase.")
