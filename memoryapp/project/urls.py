from django.conf import settings
from django.urls import include, path
from django.views.generic import RedirectView

from memoryapp.branding.pages import logo
from memoryapp.exports.pages import download
from memoryapp.mem0 import urls
from memoryapp.project.health import healthz, readyz
from memoryapp.project.metrics import metrics

pages = [path("", include("memoryapp.project.panel_urls")), path("", include("gate.urls"))]
urlpatterns = [
    urls.under_the_api,
    path("api/v1/", include("memoryapp.project.api_urls")),
    path("", include(urls)),
    path("healthz", healthz, name="healthz"),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
    # Pages name their icon. A browser asks for this one when it shows anything else, such as JSON.
    path("favicon.ico", RedirectView.as_view(url=f"{settings.STATIC_URL}logo.svg")),
    path("logos/<uuid:brand_id>", logo, name="logo"),
    path("", include("accounts.signin.urls")),
    path("", include("memoryapp.project.oauth_urls")),
    path("your-data/<str:token>", download, name="download"),
    path("", include((pages, "panel"))),
]
handler500 = "memoryapp.project.failures.server_error"
