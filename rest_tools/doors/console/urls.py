from django.urls import path

from rest_tools.doors.console import connecting, documents, importing, letters, versions

urlpatterns = [
    path("provide/rest/", documents.choose_document, name="rest-document"),
    path("provide/rest/<slug:hash>/", importing.choose_operations, name="rest-operations"),
    path("provide/rest/<slug:hash>/connect/", connecting.connect, name="rest-connect"),
    path("provide/rest/<slug:hash>/delete/", documents.forget_document, name="rest-forget"),
    path("provide/rest/<slug:hash>/overlays/", documents.overlay_document, name="rest-overlays"),
    path("apis/<slug:name>/letters/", letters.review, name="rest-letters"),
    path("apis/<slug:name>/document/", versions.versions, name="rest-versions"),
    path("apis/<slug:name>/document/fetch/", versions.fetch_again, name="rest-fetch"),
    path("apis/<slug:name>/document/<slug:hash>/", versions.move, name="rest-move"),
]
