"""Refusing a form that is too large, on a page that says so."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.formats import number_format
from django.utils.translation import gettext

from memoryapp.common import limits

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_oversize(get_response: Handler) -> Handler:
    """Refuse before the CSRF check, which would first copy any upload to disk, whoever sent it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and (limit := _limit_passed(request)):
            return render(request, "413.html", {"limit": limit}, status=413)
        return get_response(request)

    return middleware


def _limit_passed(request: HttpRequest) -> str | None:
    typed = gettext("A form holds at most %(limit)s MB of text.") % {"limit": limits.BODY_BYTES // 10**6}
    length = request.headers.get("Content-Length", "")
    size = int(length[:20]) if length.isdecimal() else 0
    may_upload = getattr(request, "actor", None) and request.content_type == "multipart/form-data"
    if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and (not may_upload or "Transfer-Encoding" in request.headers):
        return typed
    if size > limits.IMPORT_BYTES + limits.BODY_BYTES:
        return gettext("A file holds at most %(limit)s GB.") % {"limit": limits.IMPORT_BYTES // 10**9}
    try:
        request.POST  # noqa: B018 (reading the form is the test)
    except RequestDataTooBig:
        return typed
    except (TooManyFieldsSent, TooManyFilesSent):
        most = number_format(settings.DATA_UPLOAD_MAX_NUMBER_FIELDS or 0, force_grouping=True)
        return gettext("A form holds at most %(limit)s fields, and one file.") % {"limit": most}
    return None
