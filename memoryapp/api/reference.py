"""The OpenAPI schema and the page that shows it. Neither needs a key."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from drf_spectacular.views import SpectacularJSONAPIView

from accounts.signin.middleware import CONTENT_SECURITY_POLICY

schema = SpectacularJSONAPIView.as_view(authentication_classes=[])


def page(request: HttpRequest) -> HttpResponse:
    # Swagger UI draws its icons from data: addresses, and styles some elements inline.
    policy = f"{CONTENT_SECURITY_POLICY}; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    return HttpResponse(render_to_string("api/reference.html"), headers={"Content-Security-Policy": policy})
