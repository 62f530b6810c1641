"""Finding the people whom an operator names."""

from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.inputs import Handle, parse, storable
from accounts.models import Person, Tenant


def tenant_named(slug: str) -> Tenant:
    tenant = Tenant.objects.filter(slug=slug).first() if storable(slug) else None
    if tenant is None:
        raise Invalid(f"There is no tenant {slug!r}. `wellkept add-user` makes one.")
    return tenant


def actor_named(tenant: Tenant, handle: str, *, or_guest: bool = False) -> Actor:
    """Return the operator, acting as the person with this handle. A new guest stays unsaved until their first write."""
    person = Person.objects.filter(tenant=tenant, handle=parse(Handle, {"handle": handle}).handle).first()
    if person is None and not or_guest:
        raise Invalid(f"There is nobody called {handle!r} in {tenant.slug}. `wellkept add-user` adds someone.")
    return Actor.of(person or Person(tenant=tenant, handle=handle, guest=True), via="operator")
