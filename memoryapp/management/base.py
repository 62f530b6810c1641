from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.errors import Problem


def file_path(text: str) -> Path:
    """Parse the name of an ordinary file, which may be new. `Path` alone would take `missing/` for a file."""
    path = Path(text)
    if path.exists() and not path.is_file():
        raise ArgumentTypeError(f"{text} is {'a folder' if path.is_dir() else 'a pipe or a device'}, not a file")
    if text.endswith("/"):
        raise ArgumentTypeError(f"there is no folder {text}")
    return path


class PlainCommand(BaseCommand):
    """A command for operators: its help lists only its own options, and a refusal is one line."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # No abbreviations: the entry point must recognise --demo before the settings are read.
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), allow_abbrev=False, **kwargs)

        def refuse(message: str) -> NoReturn:
            raise CommandError(f"{message} (see {parser.prog} --help)")

        parser.error = refuse  # type: ignore[method-assign]
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:]))
        try:
            self.execute(**options)
        except Problem as problem:
            raise CommandError(problem.detail) from None
