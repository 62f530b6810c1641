"""/healthz and /readyz. Neither asks Redis or a worker: requests succeed without them."""

from functools import cache

from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from accounts.outages import DatabaseUnavailable, outage
from memoryapp.search import embedder
from memoryapp.server.writability import obstacle


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    if code := obstacle():
        return JsonResponse({"status": code}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except DatabaseError as error:
        return JsonResponse({"status": (outage(error) or DatabaseUnavailable).code}, status=503)
    # A newer version may have applied more. That must not end this one in the middle of an upgrade.
    if not _migrations() <= applied.keys():
        return JsonResponse({"status": "migrations_pending"}, status=503)
    if code := obstacle():
        return JsonResponse({"status": code}, status=503)
    # A model that is not here yet, or cannot be had, leaves keywords, which beat no answer.
    return JsonResponse({"status": "ready", "search": "hybrid" if embedder.available() else "keywords"})


@cache
def _migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.nodes)
