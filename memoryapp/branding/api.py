"""The name and logo that an application's customers see."""

from uuid import UUID

from django.conf import settings
from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.routing import Call, router
from memoryapp.branding import brands
from memoryapp.branding.inputs import NewBrand

route = router("keys")


class Brand(TypedDict):
    """Both are null for a key whose pages carry Wellkept's own name and logo."""

    name: str | None
    logo_url: str | None


def _brand(brand: models.Brand | None) -> Brand:
    path = brands.logo_path(brand) if brand else None
    return Brand(name=brand.name if brand else None, logo_url=path and f"{settings.PUBLIC_URL}{path}")


@route("GET", "/keys/{id}/brand")
def get_brand(call: Call, id: UUID) -> Brand:
    """The name and logo on the pages that an app key's links lead to. Admins only."""
    return _brand(brands.find_brand(call.actor, id))


@route("PUT", "/keys/{id}/brand")
def put_brand(call: Call, id: UUID, body: NewBrand) -> Brand:
    """Put a name and a logo on the pages that an app key's links lead to. Admins only."""
    keep_logo = "logo" not in body.model_fields_set
    return _brand(brands.put_brand(actor=call.actor, key_id=id, name=body.name, logo=body.picture, keep_logo=keep_logo))


@route("DELETE", "/keys/{id}/brand", 204)
def remove_brand(call: Call, id: UUID) -> None:
    """Go back to Wellkept's own name and logo. Admins only."""
    brands.remove_brand(actor=call.actor, key_id=id)
