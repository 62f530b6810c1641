from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.inputs import parse
from accounts.links import welcome_link
from accounts.locks import lock, writing
from accounts.models import Person, Role, Tenant
from accounts.people import add_person
from memoryapp.management.base import PlainCommand
from memoryapp.management.people import actor_named, tenant_named
from memoryapp.organisation.connecting import TARGETS, USUAL_PURPOSE, Connected, NewConnection, connect

FIRST_TENANT, FIRST_ADMIN = "main", "admin"


class Command(PlainCommand):
    help = "Make a key, and print the lines to paste. On a new installation, also make the tenant and its admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("target", nargs="?", choices=TARGETS, help="what is being connected (default: proxy)")
        parser.add_argument("--purpose", help=f"the one purpose that the key may use (default: {USUAL_PURPOSE})")
        parser.add_argument(
            "--model", help="the model that the lines name (default: WELLKEPT_PROXY_MODEL, or else WELLKEPT_LLM_MODEL)"
        )
        parser.add_argument("--name", help="the key's name (default: the target's)")
        parser.add_argument("--tenant", help=f"needed if there are several (on a new installation: {FIRST_TENANT})")
        parser.add_argument("--admin", help=f"who makes the key (default: the first admin, or a new {FIRST_ADMIN})")

    def handle(self, *, tenant: str | None, admin: str | None, **options: Any) -> None:
        new = parse(NewConnection, {name: options[name] for name in NewConnection.model_fields if options[name]})
        call_command("migrate", verbosity=0)
        now = timezone.now()
        with writing():
            lock("setup")
            actor = _admin(tenant, admin, now)
            made = connect(actor=actor, new=new, now=now)
            link = welcome_link(person=actor.require_person(), now=now)
        self.stdout.write(_described(made))
        if link:
            self.stdout.write(
                f"\nMade the tenant {made.key.tenant} and its admin, {actor.person}. Start Wellkept at"
                f" {settings.PUBLIC_URL} with `wellkept serve`.\nThis link then signs you in, once:\n  {link.url}"
            )


def _admin(slug: str | None, handle: str | None, now: datetime) -> Actor:
    tenants = list(Tenant.objects.order_by("slug"))
    if not tenants:
        first = add_person(tenant=slug or FIRST_TENANT, handle=handle or FIRST_ADMIN, role=Role.ADMIN, now=now)
        return Actor.of(first, via="operator")
    if slug is None and len(tenants) > 1:
        raise Invalid(f"There are several tenants. Name one with --tenant: {', '.join(map(str, tenants))}.")
    tenant = tenant_named(slug) if slug else tenants[0]
    if handle:
        return actor_named(tenant, handle)
    if admin := Person.objects.filter(tenant=tenant, role=Role.ADMIN, is_active=True).order_by("created_at").first():
        return Actor.of(admin, via="operator")
    raise Invalid(f"{tenant} has no admin. `wellkept add-user {tenant} HANDLE --role admin` makes one.")


def _described(made: Connected) -> str:
    key = (
        f"The {made.key.kind} key, for the purpose {made.key.default_purpose} (shown only this once):\n  {made.secret}"
    )
    ways = [f"== {lines['title']} ==\n{lines['instructions']}\n\n{lines['text']}" for lines in made.lines]
    return "\n\n".join([key, *ways, *made.warnings])
