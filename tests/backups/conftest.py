import subprocess
from pathlib import Path

import pytest
from django.db import connection, transaction
from django.utils import timezone

from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Begun
from memoryapp.project import cli
from tests.support.servers import hang_up_other_threads, postgresql_programs

pytest.register_assert_rewrite("tests.backups.stories", "tests.backups.choices")

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It is about SQLite's files.")


class Operator:
    """Runs the commands in this process, on the test's own database."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys

    def run(self, *arguments):
        self._monkeypatch.setattr("sys.argv", ["wellkept", *map(str, arguments)])
        self._capsys.readouterr()
        cli.main()
        return self._capsys.readouterr().out

    def refusal(self, *arguments):
        with pytest.raises(SystemExit) as ending:
            self.run(*arguments)
        return str(ending.value)

    def back_up(self, name="backup"):
        path = self.folder / name
        if connection.vendor == "sqlite":
            self.run("backup", path)
        else:
            self._postgresql("pg_dump", "--format=custom", f"--file={path}")
        return path

    def restore(self, path, *options):
        if connection.vendor == "sqlite":
            return self.run("restore", path, *options)
        self._postgresql("pg_restore", "--clean", "--single-transaction", path)
        connection.close()
        return self.run("ledger", "apply", *options)

    def lose_database(self):
        connection.close()
        Path(connection.settings_dict["NAME"]).unlink()

    def _postgresql(self, program, *arguments):
        url = "postgres://{USER}@{HOST}:{PORT}/{NAME}".format_map(connection.settings_dict)
        subprocess.run([postgresql_programs() / program, f"--dbname={url}", *arguments], check=True)


@pytest.fixture
def operator(transactional_db, settings, tmp_path, monkeypatch, capsys):
    settings.LEDGER_FILE = tmp_path / "ledger.sqlite3"
    hang_up_other_threads()
    # What the migration wrote goes when a test's tables are emptied.
    with transaction.atomic():
        ledger.note(timezone.now(), Begun())
    return Operator(tmp_path, monkeypatch, capsys)
