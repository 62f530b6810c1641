"""An application's name and logo: setting them, and finding those that a page carries."""

from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.keys import visible_keys
from accounts.locks import lock, writing
from accounts.models import Key, KeyKind, SignInLink
from accounts.tokens import token_digest
from memoryapp.branding.logos import as_logo
from memoryapp.models import Brand


def app_keys(actor: Actor) -> QuerySet[Key]:
    actor.require_admin()
    return visible_keys(actor).filter(kind=KeyKind.APP)


def get_app_key(actor: Actor, key_id: UUID) -> Key:
    if (key := app_keys(actor).filter(id=key_id).first() if actor.is_admin else None) is None:
        raise NotFound("app key")
    return key


def find_brand(actor: Actor, key_id: UUID) -> Brand | None:
    return Brand.objects.filter(key=get_app_key(actor, key_id)).first()


def put_brand(*, actor: Actor, key_id: UUID, name: str, logo: bytes | None, keep_logo: bool) -> Brand:
    """Set the name. With no new `logo`, the present one goes unless `keep_logo`."""
    key = get_app_key(actor, key_id)
    values: dict[str, object] = {"name": name}
    if logo is not None or not keep_logo:
        values["logo"] = None if logo is None else as_logo(logo)
    with writing():
        lock("keys", actor.tenant_id)
        return Brand.objects.update_or_create(key=key, defaults=values)[0]


def remove_brand(*, actor: Actor, key_id: UUID) -> None:
    with writing():
        Brand.objects.filter(key=get_app_key(actor, key_id)).delete()


def logo_path(brand: Brand) -> str | None:
    return reverse("logo", args=[brand.id]) if brand.logo else None


def page_brand(request: HttpRequest) -> dict[str, object]:
    """Give templates the `brand` of the link that is being opened, or else of the link that made this sign-in."""

    def find() -> dict[str, str | None]:
        match, actor = request.resolver_match, getattr(request, "actor", None)
        brand = None
        if match and match.view_name == "link":
            link = SignInLink.objects.filter(digest=token_digest(match.kwargs["token"]))
            brand = Brand.objects.filter(key__in=link.values("key"), key__revoked_at=None).first()
        elif actor and actor.via == "link":
            brand = Brand.objects.filter(key=actor.key).first()
        return {"name": brand.name, "logo": logo_path(brand)} if brand else {}

    return {"brand": SimpleLazyObject(find)}
