from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandParser
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.links import sign_in_link
from accounts.models import Role
from accounts.people import add_person
from memoryapp.management.base import PlainCommand
from memoryapp.organisation.sign_ins import remove_second_factors


class Command(PlainCommand):
    help = (
        "Add a person, and their tenant if it is new, and print a one-time sign-in link. Run it again for a new link."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", help="the organisation's short name, such as mesa")
        parser.add_argument("handle", help="the person's name within it, such as alice")
        parser.add_argument("--role", choices=Role.values, help="member for someone new; otherwise unchanged")
        parser.add_argument("--email", help="the address that they sign in with")
        parser.add_argument("--print-key", action="store_true", help="print only a new person key for the API")
        parser.add_argument(
            "--reset-second-factors",
            action="store_true",
            help="remove their authenticator app, passkeys and recovery codes, which their activity will show",
        )

    def handle(self, *, tenant: str, handle: str, role: str | None, email: str | None, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        now = timezone.now()
        person = add_person(tenant=tenant, handle=handle, role=role, email=email, now=now)
        if options["reset_second_factors"]:
            remove_second_factors(actor=Actor.of(person, via="operator"), person=person, now=now)
        if options["print_key"]:
            _, token = create_key(actor=Actor.of(person), new=NewKey(kind="person", name="Command line"), now=now)
            self.stdout.write(token)
        else:
            self.stdout.write(sign_in_link(person=person, now=now).url)
