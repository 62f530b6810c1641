from django.utils.http import content_disposition_header

from memoryapp.api.routing import Call, Download, router
from memoryapp.exports import export as export_export
from memoryapp.exports.export import ExportQuery

route = router("export")


@route("GET", "/export")
def export(call: Call, query: ExportQuery) -> Download:
    """Download all that the person owns, whether or not recall or capture is paused."""
    made = export_export.export(actor=call.actor, request=query, ids=query.records, now=call.now)
    headers = {"Content-Disposition": content_disposition_header(True, made.filename), "Cache-Control": "no-store"}
    return Download(made.chunks, content_type=made.content_type, headers=headers)
