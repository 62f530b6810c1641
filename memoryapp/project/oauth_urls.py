"""OAuth for MCP. The toolkit finds these routes by their names; its other routes are not offered."""

from django.urls import path
from oauth2_provider.views import OAuthServerMetadataView

from memoryapp.oauth import api, pages

app_name = "oauth2_provider"
urlpatterns = [
    path(".well-known/oauth-authorization-server", OAuthServerMetadataView.as_view(), name="oauth-server-metadata"),
    path(".well-known/oauth-protected-resource", api.ResourceMetadata.as_view()),
    path(".well-known/oauth-protected-resource/mcp", api.ResourceMetadata.as_view()),
    path("oauth/authorize", pages.authorize, name="authorize"),
    path("oauth/register", api.register, name="dcr-register"),
    path("oauth/token", api.token, name="token"),
    path("oauth/revoke", api.revoke, name="revoke-token"),
]
