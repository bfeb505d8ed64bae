from django.urls import path

from autopilot.doors.api.sign_ins import SignIns
from rest_tools.doors.api import views

urlpatterns = [
    path("rest/documents", views.Documents.as_view()),
    path("rest/documents/<hash>", views.OneDocument.as_view()),
    path("rest/documents/<hash>/share", views.Share.as_view()),
    path("rest/apis", views.Apis.as_view()),
    path("rest/apis/<name>", views.OneApi.as_view()),
    path("rest/apis/<name>/authorize", views.Authorize.as_view()),
    path("rest/labels/<name>", views.Labels.as_view()),
    path("rest/sign-ins", SignIns.as_view()),
]
