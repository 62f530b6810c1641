"""The toolkit's settings. Django's own import this, so it imports no model."""

from datetime import timedelta
from typing import Any

SCOPE = "memory"
GRANT_TYPES = ("authorization_code", "refresh_token")
IDLE_LIFE = timedelta(days=90)
REGISTRATION_RATE = "30/m/ip,300/h/ip"
_BEST_PRACTICES = (
    "IMPLICIT_GRANT",
    "PASSWORD_GRANT",
    "PKCE_METHOD",
    "ACCESS_TOKEN_TRANSPORT",
    "AUTHZ_RESPONSE_ISS",
    "TOKEN_STORAGE",
)


def toolkit_options(configured_url: str) -> dict[str, Any]:
    return {
        "OAUTH2_VALIDATOR_CLASS": "memoryapp.oauth.validator.Validator",
        "OIDC_ISS_ENDPOINT": configured_url,
        "OAUTH2_PROTECTED_RESOURCE_NAME": "Wellkept",
        "SCOPES": {SCOPE: "Recall and propose memories for one purpose"},
        "DCR_ENABLED": True,
        "OAUTH2_GRANT_TYPES_SUPPORTED": list(GRANT_TYPES),
        "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
        "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": ["none", "client_secret_post", "client_secret_basic"],
        # Only the toolkit's own views read this. `clients.py` also takes http, on loopback.
        "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],
        "ALLOW_LOCALHOST_LOOPBACK": True,
        "AUTHORIZATION_CODE_EXPIRE_SECONDS": 5 * 60,
        "ACCESS_TOKEN_EXPIRE_SECONDS": 60 * 60,
        "REFRESH_TOKEN_EXPIRE_SECONDS": int(IDLE_LIFE.total_seconds()),
        "REFRESH_TOKEN_REUSE_PROTECTION": True,
        **{f"COMPLIANT_BCP_RFC9700_{practice}": True for practice in _BEST_PRACTICES},
    }
