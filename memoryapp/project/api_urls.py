"""Every route of the API. Importing a feature's module declares its routes."""

import re
from importlib import import_module

from django.urls import URLPattern, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from memoryapp.api.routing import ROUTES
from memoryapp.api.schema import reference_page
from memoryapp.api.views import Endpoint

MODULES = (
    "gate.answers.api",
    "gate.assessments.api",
    "gate.policies.api",
    "gate.pressure.api",
    "memoryapp.activity.api",
    "memoryapp.backups.api",
    "memoryapp.branding.api",
    "memoryapp.conflicts.api",
    "memoryapp.controls.api",
    "memoryapp.conversations.api",
    "memoryapp.documents.api",
    "memoryapp.explorer.api",
    "memoryapp.exports.api",
    "memoryapp.extraction.api",
    "memoryapp.forgetting.api",
    "memoryapp.home.api",
    "memoryapp.imports.api",
    "memoryapp.indexing.api",
    "memoryapp.jobs.api",
    "memoryapp.organisation.api.connecting",
    "memoryapp.organisation.api.keys",
    "memoryapp.organisation.api.people",
    "memoryapp.recall.api",
    "memoryapp.records.api",
    "memoryapp.review.api",
    "memoryapp.sharing.api",
    "memoryapp.system.api",
    "memoryapp.webhooks.api",
)
# A name of the caller's own choosing may hold a slash. Ids and slugs cannot.
FREE_TEXT = ("handle", "key", "conversation")

for module in MODULES:
    import_module(module)


def _pattern(template: str) -> URLPattern:
    pattern = re.sub(r"{(\w+)}", lambda part: f"<{'path' if part[1] in FREE_TEXT else 'str'}:{part[1]}>", template)
    return path(pattern.removeprefix("/"), Endpoint.serving([route for route in ROUTES if route.path == template]))


urlpatterns = [
    path("schema", SpectacularJSONAPIView.as_view(authentication_classes=[]), name="api-schema"),
    path("docs", reference_page, name="api-docs"),
    # Fixed paths before those with a part to fill, and longer ones before their prefixes.
    *map(_pattern, sorted({route.path for route in ROUTES}, key=lambda url: ("{" in url, -len(url), url))),
    re_path("", Endpoint.serving([])),
]
