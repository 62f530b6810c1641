from django.urls import include, path

from memoryapp.project.health import healthz

pages = [path("", include(f"{app}.panel.urls")) for app in ("memoryapp", "gate")]
urlpatterns = [
    path("api/v1/", include("memoryapp.api.urls")),
    path("", include("memoryapp.api.mem0.urls")),
    path("healthz", healthz, name="healthz"),
    path("", include("accounts.signin.urls")),
    path("", include((pages, "panel"))),
]
