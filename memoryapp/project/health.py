from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from accounts.models import Tenant


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Tenant.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database_unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
