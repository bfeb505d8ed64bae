from django.urls import include, path

from bnwsite import views
from bnwsite.metrics import Metrics

urlpatterns = [
    path("api/v1/", include("autopilot.api.urls")),
    path("api/v1/", include("rest_tools.api.urls")),
    path("", include("autopilot.peer_door")),
    path("healthz", views.health),
    path("metrics", Metrics.as_view()),
]

handler400 = views.bad_request
handler404 = views.not_found
handler500 = views.server_error
