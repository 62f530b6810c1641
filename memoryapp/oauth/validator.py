"""What the toolkit does when it issues, refreshes and revokes tokens, extended to their keys."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from oauth2_provider.models import RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.oauth2 import InvalidGrantError

from accounts.errors import Forbidden, Unauthenticated
from accounts.locks import lock, writing
from accounts.models import Key
from accounts.tokens import token_digest
from memoryapp.oauth import clients, tokens
from memoryapp.oauth.options import SCOPE


class Validator(OAuth2Validator):
    def validate_scopes(self, client_id: str, scopes: Any, client: Any, request: Any, *args: Any) -> bool:
        """Give the one scope, whatever is asked for. The person chooses what it reaches."""
        request.scopes = [SCOPE]
        return True

    def save_bearer_token(self, token: dict[str, Any], request: Any, *args: Any) -> None:
        now = timezone.now()
        with writing():
            # Revoking a key takes this lock too, so no token is saved for a key that has just ended.
            lock("keys", request.user.tenant_id)
            if request.grant_type == "refresh_token":
                if not RefreshToken.objects.filter(id=request.refresh_token_instance.id, revoked=None).exists():
                    raise InvalidGrantError(request=request)
                super().save_bearer_token(token, request, *args)
            else:
                try:
                    key = tokens.make_key(request.user, request.claims, now)
                except (Forbidden, Unauthenticated) as problem:
                    raise InvalidGrantError(problem.detail, request=request) from None
                super().save_bearer_token(token, request, *args)
                super().invalidate_authorization_code(request.client_id, request.code, request)
                first = RefreshToken.objects.filter(token_checksum=token_digest(token["refresh_token"]))
                first.update(token_family=key.id)
            clients.note_use(request.client, now)

    def invalidate_authorization_code(self, client_id: str, code: str, request: Any, *args: Any) -> None:
        """Do nothing: `save_bearer_token` used the code up in its own transaction, so that a code makes one key."""

    def validate_refresh_token(self, refresh_token: str, client: Any, request: Any, *args: Any) -> bool:
        if super().validate_refresh_token(refresh_token, client, request, *args):
            return True
        # A token that is used twice has just lost its whole family.
        _end_if_tokenless(_families_of(refresh_token))
        return False

    def revoke_token(self, token: str, token_type_hint: str | None, request: Any, *args: Any) -> None:
        families = _families_of(token)
        super().revoke_token(token, token_type_hint, request, *args)
        _end_if_tokenless(families)


def _families_of(token: str) -> list[UUID]:
    digest = token_digest(token)
    found = RefreshToken.objects.filter(Q(token_checksum=digest) | Q(access_token__token_checksum=digest))
    return list(found.values_list("token_family", flat=True))


def _end_if_tokenless(key_ids: list[UUID]) -> None:
    tokens.end_tokenless(Key.objects.filter(id__in=key_ids), timezone.now())
