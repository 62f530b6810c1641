from django.core.management import CommandError

from accounts.actor import Actor
from accounts.models import Person, Role


def operator_of(tenant: str) -> Actor:
    """Act from the command line, with the rights of the tenant's first admin."""
    admins = Person.objects.filter(tenant__slug=tenant, role=Role.ADMIN, is_active=True)
    if not (admin := admins.order_by("created_at").first()):
        raise CommandError(f"there is no tenant {tenant} with an admin (see wellkept add-user --help)")
    return Actor.of(admin, via="operator")
