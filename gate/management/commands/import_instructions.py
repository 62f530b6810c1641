from pathlib import Path
from typing import Any

from django.core.management import CommandError, call_command
from django.core.management.base import CommandParser
from django.utils import timezone

from accounts.errors import Problem
from accounts.inputs import parse
from gate.management.operator import operator_of
from gate.policies.drafts import import_draft
from gate.policies.importing.folders import found_in
from gate.policies.importing.inputs import NewDraft, variables_in
from memoryapp.management.base import PlainCommand

UNSETTLED = {
    "source": "it is not from a git repository with an origin",
    "revision": "it is not in a git commit as it stands",
    "licence": "no single licence file names one",
}
OPTIONS = {"variables": "--set NAME=TEXT", "name": "--name"}


class Command(PlainCommand):
    help = (
        "Import a Fabric pattern or a PromptSource template from a local folder, as a draft of a policy's "
        "instructions. Nothing is downloaded, and the policy does not change until an admin adopts the draft."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("tenant", help="the organisation's short name, such as mesa")
        add("policy", help="the policy's name")
        add("folder", type=Path, help="a folder that holds a system.md or a templates.yaml, at any depth")
        add("--name", help="which pattern, or which template by its name or id")
        add("--set", action="append", default=[], metavar="NAME=TEXT", help="what fills one of its blanks")
        add("--source", help="where it came from (default: the git repository's origin)")
        add("--revision", help="default: the git commit, if the file is unchanged since")
        add("--licence", "--license", help="default: the title of the nearest LICENSE file")

    def handle(self, *, tenant: str, policy: str, folder: Path, **options: Any) -> None:
        fields = found_in(folder, options["name"]) | {name: options[name] for name in UNSETTLED if options[name]}
        if missing := [f"--{name} ({cause})" for name, cause in UNSETTLED.items() if name not in fields]:
            raise CommandError(f"the folder does not settle its origin. Give {', '.join(missing)}")
        call_command("migrate", verbosity=0)
        try:
            new = parse(NewDraft, fields | {"variables": variables_in(options["set"])})
            draft = import_draft(actor=operator_of(tenant), name=policy, new=new, now=timezone.now())
        except Problem as problem:
            where = (OPTIONS | {"content": str(folder)}).get(problem.field or "")
            raise CommandError(f"{where}: {problem.detail.partition(': ')[2]}" if where else problem.detail) from None
        self.stdout.write(f"Draft {draft.id} for {policy}. The policy has not changed.")
        for name in ("name", *UNSETTLED):
            self.stdout.write(f"  {name:<9} {draft.provenance[name]}")
        self.stdout.write(f"Compare it: wellkept eval CASES --provider PROVIDER --draft {draft.id}")
        self.stdout.write(f"Then read and adopt it in the panel, under Policies, {policy}.")
