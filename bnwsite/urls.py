from django.contrib import admin
from django.urls import include, path

from autopilot.admin import site
from bnwsite import views
from bnwsite.metrics import Metrics

admin.autodiscover()

# Programs' routes come first, so that a call never waits for the console's to be tried.
urlpatterns = [
    path("api/v1/", include("autopilot.doors.api.urls")),
    path("api/v1/", include("rest_tools.doors.api.urls")),
    path("", include("autopilot.doors.peer")),
    path("", include("autopilot.doors.oauth.endpoints")),
    path("healthz", views.health),
    path("metrics", Metrics.as_view()),
    path("", include("autopilot.doors.console.urls")),
    path("", include("rest_tools.doors.console.urls")),
    path("", include("bnwsite.signin.urls")),
    path("admin/", site.urls),
]

handler400 = views.bad_request
handler404 = views.not_found
handler500 = views.server_error
