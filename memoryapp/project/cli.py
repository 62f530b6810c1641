"""The `wellkept` command, and manage.py."""

import gc
import os
import sys
import tempfile
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from accounts.errors import Problem
from accounts.outages import DiskFull, outage
from memoryapp.server import interrupts

USAGE = """\
Wellkept: memory for AI assistants that people can see and correct.

  wellkept serve [--host H] [--port P] [--demo] [--no-worker]
      Serve the API and the panel, and run the worker.
  wellkept connect [proxy|python|typescript|mcp|open-webui|librechat] [--purpose P] [--model M]
      Make a key, and print the lines to paste. On a new installation, also make the tenant and its admin.
  wellkept worker
      Run the worker alone.
  wellkept reindex
      Embed the records that lack a vector of the configured model, showing progress.
  wellkept extract TENANT
      Send older turns to the configured language model.
  wellkept add-user TENANT HANDLE [--role ROLE] [--email E] [--print-key]
      Add a person and print a one-time sign-in link, or a key.
  wellkept check --deploy
      Name the production settings that are missing.
  wellkept backup [FILE] [--encrypt-to RECIPIENT]
      Write the SQLite database and the secret key to one file, while the service runs.
  wellkept restore FILE [--identity FILE] [--ledger FILE] [--without-ledger]
      Put a backup in the database's place, and keep what people erased, changed or withdrew since.
  wellkept ledger export FILE
  wellkept ledger apply [--ledger FILE] [--without-ledger]
      Copy out the ledger of erasures and changes, or apply it to a restored PostgreSQL database.
  wellkept rotate-key
      Replace the secret key, and keep all that it protects.
  wellkept load-policies TENANT FILE
      Load the gate's policies from a TOML file.
  wellkept import-instructions TENANT POLICY FOLDER [--name N] [--set NAME=TEXT]
      Import a Fabric pattern or a PromptSource template as a draft of a policy's instructions.
  wellkept export TENANT HANDLE [--format json|csv|md] [--purpose P] [--include all] [--out FILE]
      Write out all that a person owns.
  wellkept import TENANT FILE --purpose P (--handle H [--owner O] | --all-owners) [--dry-run]
      Add a file's memories to one person's, or move a whole mem0 user base.
  wellkept eval [CASES...] --provider P [--model M] [--effort E] [--repeat N] [--out FILE] [--against EARLIER]
  wellkept eval [CASES...] --provider P --draft ID
  wellkept eval --compare EARLIER LATER
      Test a model and the gate on a throwaway server, compare a draft with its policy, or compare two saved runs.

`wellkept COMMAND --help` explains one. `wellkept help` also lists Django's commands."""


# These mend an installation, and take the data folder's lock themselves.
MENDING = ("restore", "ledger", "rotate_key")
WITHOUT_DATABASE = ("help", "check")


def main() -> None:
    # At the default of 700, the collector walks every loaded module several times for one batch of records.
    gc.set_threshold(50_000)
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("--help", "-h"):
        print(USAGE)
    elif command in ("--version", "version"):
        print(version("wellkept"))
    elif command == "eval" and not any(argument.partition("=")[0] == "--draft" for argument in arguments):
        # Only a draft is read from the installation.
        with tempfile.TemporaryDirectory(prefix="wellkept-") as folder:
            _leave_installation()
            os.environ["WELLKEPT_DATA_DIR"] = folder
            _run(command, arguments)
    else:
        _run(command, arguments)


def _run(command: str, arguments: list[str]) -> None:
    stack = ExitStack()
    try:
        if command in ("backup", "export") or [command, *arguments[:1]] == ["ledger", "export"]:
            stack.enter_context(_rescuing())
        if command == "serve" and "--demo" in arguments:
            _enter_demo()
        name = command.replace("-", "_")
        with interrupts.at_once():
            django.setup()
            if name in get_commands():
                load_command_class(get_commands()[name], name)
            elif name != "help":
                raise CommandError(f"there is no command {command} (see wellkept --help)")
        # Imported only now, as they need the models.
        from memoryapp.server.intact import guarded
        from memoryapp.server.occupancy import sharing

        unguarded = name in (*MENDING, *WITHOUT_DATABASE) or {"--help", "-h"}.intersection(arguments)
        with nullcontext() if name in MENDING else sharing(), nullcontext() if unguarded else guarded():
            execute_from_command_line(["wellkept", name, *arguments])
    except (CommandError, ImproperlyConfigured) as error:
        sys.exit(f"wellkept: {error}")
    except Problem as problem:
        sys.exit(f"wellkept: {problem.detail}")
    except (DatabaseError, OSError) as error:
        if isinstance(outage(error), DiskFull):
            sys.exit("wellkept: the disk is full. What was saved earlier is safe. Make room, and run this again.")
        if isinstance(error, OSError):
            named = f"cannot use {error.filename}: " if error.filename else ""
            sys.exit(f"wellkept: {named}{error.strerror or error}")
        cause, _, _ = str(error).partition("\n")
        sys.exit(f"wellkept: cannot use the database: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        stack.close()


def _rescuing() -> AbstractContextManager[None]:
    from memoryapp.backups.rescue import copy_if_read_only
    from memoryapp.project import environment

    given = environment.read()
    folder = given.DATA_DIR
    return copy_if_read_only(folder, folder / environment.SQLITE_FILE, given.LEDGER_FILE or folder / "ledger.sqlite3")


def _enter_demo() -> None:
    # Imported only now, so that `wellkept --help` does not wait for pydantic.
    from memoryapp.project import environment

    _leave_installation()
    folder = environment.make_data_dir(environment.read().DATA_DIR) / "demo"
    os.environ.update(WELLKEPT_DATA_DIR=str(folder), WELLKEPT_DEMO="1")


def _leave_installation() -> None:
    """Keep this process and its worker away from a real installation's services. Call it before the settings load."""
    for name in ("DATABASE_URL", "BROKER_URL", "EMAIL_URL", "SECRET_KEY", "OLD_SECRET_KEY", "LEDGER_FILE"):
        os.environ.pop(f"WELLKEPT_{name}", None)
    for name in [name for name in os.environ if name.startswith("WELLKEPT_OIDC_")]:
        del os.environ[name]
