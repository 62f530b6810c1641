"""The `wellkept` command, and manage.py."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands
from django.db import OperationalError

from memoryapp.project import environment

USAGE = """\
Wellkept: memory for AI assistants that people can see and correct.

  wellkept serve [--host H] [--port P] [--demo] [--no-worker]
      Serve the API and the panel, and run the worker.
  wellkept worker
      Run the worker alone.
  wellkept add-user TENANT HANDLE [--role ROLE] [--email E] [--print-key]
      Add a person and print a one-time sign-in link, or a key.

`wellkept COMMAND --help` explains one. `wellkept help` also lists Django's commands."""


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("--help", "-h"):
        print(USAGE)
    elif command in ("--version", "version"):
        print(version("wellkept"))
    else:
        _run(command, arguments)


def _run(command: str, arguments: list[str]) -> None:
    try:
        if command == "serve" and "--demo" in arguments:
            _enter_demo()
        django.setup()
        name = command.replace("-", "_")
        if name != "help" and name not in get_commands():
            raise CommandError(f"there is no command {command} (see wellkept --help)")
        execute_from_command_line(["wellkept", name, *arguments])
    except (CommandError, ImproperlyConfigured) as error:
        sys.exit(f"wellkept: {error}")
    except OperationalError as error:
        sys.exit(f"wellkept: cannot use the database: {str(error).splitlines()[0]}")
    except KeyboardInterrupt:
        sys.exit(130)


def _enter_demo() -> None:
    """Point this process and its worker away from a real installation, before the settings are read."""
    os.environ["WELLKEPT_DATA_DIR"] = str(environment.data_dir() / "demo")
    os.environ["WELLKEPT_DEMO"] = "1"
    for name in ("DATABASE_URL", "BROKER_URL", "EMAIL_URL", "SECRET_KEY"):
        os.environ.pop(f"WELLKEPT_{name}", None)
