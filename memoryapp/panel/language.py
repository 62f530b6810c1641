"""Which language a page is in. Only an application's customers get another than English, and the API never does."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils import translation

Handler = Callable[[HttpRequest], HttpResponse]

# A page that is not named here is wholly in English, with its frame, so that its `lang` is true.
TRANSLATED_PAGES = {
    *("home", "facts", "more", "settle", "switch", "dismiss", "dismiss_all", "lost_dismiss"),
    *("memories", "memory", "memory_add", "correct", "summarise", "organise", "export_chosen"),
    *("conversations", "conversation", "conversation_forget", "conversation_remember", "conversation_retry"),
    *("conversation_summarise", "private_remember"),
    *("forgetting", "choose", "clear", "restore", "erase", "receipts", "receipt", "held_back", "undo"),
    *("review", "decide", "unasked", "proposal", "contexts", "context", "activity", "transfer", "export"),
}


def choose_language(get_response: Handler) -> Handler:
    """Take the language from the address, which a cookie then remembers, or else from the browser."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_translated(request):
            return get_response(request)
        request.is_translated = True  # type: ignore[attr-defined]
        asked = request.GET.get("language", "")
        chosen = asked if asked in dict(settings.LANGUAGES) else None
        with translation.override(chosen or translation.get_language_from_request(request)):
            response = get_response(request)
        if chosen:
            response.set_cookie(
                settings.LANGUAGE_COOKIE_NAME, chosen, secure=request.is_secure(), httponly=True, samesite="Lax"
            )
        return response

    return middleware


def _is_translated(request: HttpRequest) -> bool:
    actor = getattr(request, "actor", None)
    try:
        match = resolve(request.path_info)
    except Resolver404:
        return actor is None or actor.via == "link"
    if match.view_name == "link":
        return True
    return actor is not None and actor.via == "link" and match.url_name in TRANSLATED_PAGES
