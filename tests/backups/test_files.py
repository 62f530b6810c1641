"""Backups that are encrypted or packed again, and data folders that are damaged."""

import fcntl
import io
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from zipfile import ZipFile

import pyrage
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from accounts.errors import Invalid
from memoryapp.backups import file as backup_file
from memoryapp.backups import scratch
from memoryapp.models import LedgerEntry
from tests.backups.conftest import on_sqlite
from tests.backups.test_commands import SAMPLES
from tests.promises.test_no_trace import BYSTANDER

pytestmark = on_sqlite
WHOLE = (SAMPLES / "backup.zip").read_bytes()
with ZipFile(SAMPLES / "backup.zip") as sample:
    PARTS = {name: sample.read(name) for name in sorted(sample.namelist())}


def zipped(entries, flags=0):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
            archive.getinfo(name).flag_bits |= flags
    return content.getvalue()


def in_folder(entries):
    twins = {f"__MACOSX/March/._{name}": b"Finder's notes" for name in entries}
    return {"March/": b"", "March/.DS_Store": b"?"} | twins | {f"March/{name}": entries[name] for name in entries}


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.add(SAMPLES / "backup.zip", "backup.zip")
    return content.getvalue()


def unpacked(folder, content, *identities):
    (folder / "given").write_bytes(content)
    backup_file.unpack(folder / "given", folder / "database", identities)
    return (folder / "database").read_bytes()


@pytest.mark.parametrize(
    "entries",
    [PARTS, in_folder(PARTS), {"backup": WHOLE}, in_folder({"backup.zip": WHOLE, "ledger.sqlite3": b"?"})],
    ids=["reordered", "in a folder", "in a zip", "in a zipped folder"],
)
def test_a_backup_that_was_zipped_again_opens(tmp_path, entries):
    assert unpacked(tmp_path, zipped(entries)) == PARTS[backup_file.DATABASE]


REFUSED = {
    "protected by a password": lambda: zipped(PARTS, backup_file.PASSWORD_FLAG),
    "holds 2 backups": lambda: zipped({"one.zip": WHOLE, "two.zip": WHOLE}),
    "lacks secret-key": lambda: zipped({name: PARTS[name] for name in PARTS if name != "secret-key"}),
    "a zip with no wellkept-backup.json": lambda: zipped({"a.txt": b"", "b.txt": b""}),
    "tar or gzip": tarred,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_archive_that_cannot_be_restored_has_its_cause_named(tmp_path, cause):
    with pytest.raises(Invalid, match=cause):
        unpacked(tmp_path, REFUSED[cause]())


def test_an_encrypted_backup_opens_with_either_key_and_no_other(operator, alice):
    folder, record = operator.folder, alice.remember("I keep bees.")
    own, other, ssh = *(pyrage.x25519.Identity.generate() for _ in range(2)), Ed25519PrivateKey.generate()
    (folder / "own").write_text(f"# public key: {own.to_public()}\r\n{own}\r\n")
    (folder / "other").write_text(str(other))
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "ssh").write_bytes(ssh.private_bytes(pem, serialization.PrivateFormat.OpenSSH, plain))
    public = ssh.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
    (target := folder / "target").mkdir()

    refusal = operator.refusal("backup", target, "--encrypt-to", own)
    assert ("takes a public key" in refusal, str(own) in refusal) == (True, False)
    operator.run("backup", target, "--encrypt-to", own.to_public(), "--encrypt-to", f"{public} ines@laptop")

    [backup] = target.iterdir()
    sealed = backup.read_bytes()
    assert backup.name.endswith(".zip.age") and backup_file.MANIFEST.encode() not in sealed
    assert "--identity FILE" in operator.refusal("restore", backup)
    for name, cause in (("other", "not encrypted to any key"), ("ledger.sqlite3", "neither"), ("no", "No such file")):
        assert cause in operator.refusal("restore", backup, "--identity", folder / name)
    for damaged in (sealed[:-1], sealed[:40], sealed[:-99] + bytes([sealed[-99] ^ 1]) + sealed[-98:]):
        with pytest.raises(Invalid, match="cut short or damaged"):
            unpacked(folder, damaged, folder / "own")
    assert unpacked(folder, sealed, folder / "ssh") == unpacked(folder, pyrage.decrypt(sealed, [own]))
    alice.remember("I keep hens.")
    operator.restore(backup, "--identity", folder / "own")
    assert alice.get("/records")["results"] == [record]


def test_a_killed_backups_copy_is_removed_and_a_running_ones_is_not(operator):
    killed, running = (operator.folder / f"{scratch.PREFIX}{name}" for name in ("killed", "running"))
    for folder in (killed, running):
        folder.mkdir()
        (folder / scratch.LOCK).touch()
    with (running / scratch.LOCK).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        operator.back_up()
    assert list(operator.folder.glob(".*")) == [running]


def test_a_blank_database_beside_a_ledger_is_not_backed_up(operator):
    LedgerEntry.objects.all().delete()
    assert "wellkept restore" in operator.refusal("backup", operator.folder / "backup")
    assert not (operator.folder / "backup").exists()


@pytest.mark.long
@pytest.mark.parametrize("in_use", [False, True], ids=["stopped", "in use"])
def test_a_read_only_data_folder_can_be_rescued(installation, tmp_path, in_use):
    installation.run("restore", SAMPLES / "backup.zip", "--ledger", SAMPLES / "ledger.sqlite3")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("WELLKEPT_", "DJANGO_"))}
    variables = inherited | {f"WELLKEPT_{name}": str(value) for name, value in installation.settings.items()}
    # Root ignores permissions, unless it gives that up.
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []

    def run(*arguments):
        command = [*bound, sys.executable, "-m", "memoryapp.project", *arguments]
        ended = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        assert (ended.returncode, "cannot be written" in ended.stderr) == (0, True), ended.stderr
        return ended.stdout

    with closing(sqlite3.connect(installation.folder / "wellkept.sqlite3", isolation_level=None)) as server:
        # While it stays open, this is only in the write-ahead log.
        server.execute("UPDATE memoryapp_revision SET text = text || ' And figs.'")
        [(tenant,)] = server.execute("SELECT slug FROM accounts_tenant")
        if not in_use:
            server.close()
        for path in (*installation.folder.iterdir(), installation.folder):
            path.chmod(0o500)
        try:
            exported = run("export", tenant, "alice")
            run("backup", tmp_path / "backup")
            run("ledger", "export", tmp_path / "ledger")
        finally:
            installation.folder.chmod(0o700)

    assert BYSTANDER in exported and "And figs." in exported
    assert b"And figs." in unpacked(tmp_path, (tmp_path / "backup").read_bytes())
    again = installation.run("restore", tmp_path / "backup", "--ledger", tmp_path / "ledger", DATA_DIR=tmp_path / "new")
    assert again.status == 0, again.errors
