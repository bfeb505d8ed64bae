from django.urls import path

from autopilot.doors.api.sign_ins import SignIns
from rest_tools.doors.api import views

urlpatterns = [
    path("rest/documents", views.Documents.as_view()),
    path("rest/documents/<str:hash>", views.OneDocument.as_view()),
    path("rest/documents/<str:hash>/share", views.Share.as_view()),
    path("rest/apis", views.Apis.as_view()),
    path("rest/apis/<str:name>", views.OneApi.as_view()),
    path("rest/apis/<str:name>/authorize", views.Authorize.as_view()),
    path("rest/labels/<str:name>", views.Labels.as_view()),
    path("rest/sign-ins", SignIns.as_view()),
]
