from django.utils.http import content_disposition_header

from memoryapp.api.routing import Call, Download, route
from memoryapp.operations import exporting
from memoryapp.rules.exports import ExportQuery


@route("GET", "/export")
def export(call: Call, query: ExportQuery) -> Download:
    """Download all that the person owns, whether or not recall or capture is paused."""
    made = exporting.export(actor=call.actor, request=query, ids=query.records, now=call.now)
    headers = {"Content-Disposition": content_disposition_header(True, made.filename), "Cache-Control": "no-store"}
    return Download(made.chunks, content_type=made.content_type, headers=headers)
