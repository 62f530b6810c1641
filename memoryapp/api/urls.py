import re
from importlib import import_module
from pkgutil import iter_modules

from django.conf import settings
from django.urls import URLPattern, path, re_path

from memoryapp.api import reference
from memoryapp.api.routing import ROUTES
from memoryapp.api.views import endpoint

__all__ = ["ROUTES", "urlpatterns"]

# A name of the caller's own choosing may hold a slash. Ids and slugs cannot.
FREE_TEXT = ("handle", "key", "conversation")

for package in settings.API_ROUTE_PACKAGES:
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")


def _pattern(template: str) -> URLPattern:
    pattern = re.sub(r"{(\w+)}", lambda part: f"<{'path' if part[1] in FREE_TEXT else 'str'}:{part[1]}>", template)
    return path(pattern.removeprefix("/"), endpoint([route for route in ROUTES if route.path == template]))


urlpatterns = [
    path("schema", reference.schema, name="api-schema"),
    path("docs", reference.page, name="api-docs"),
    # Fixed paths before those with a part to fill, and longer ones before their prefixes.
    *map(_pattern, sorted({route.path for route in ROUTES}, key=lambda each: ("{" in each, -len(each), each))),
    re_path("", endpoint([])),
]
