from django.contrib import admin

from autopilot.admin import ReadOnly, site
from rest_tools.models import Correction, SignIn, StoredDocument


@admin.register(StoredDocument, site=site)
class StoredDocumentAdmin(ReadOnly):
    # Not its address, whose query may hold a key.
    list_display = fields = ("title", "version", "hash", "imported_at")
    large = ("content", "listing")


@admin.register(Correction, site=site)
class CorrectionAdmin(ReadOnly):
    list_display = fields = ("title", "fingerprint", "letter")


@admin.register(SignIn, site=site)
class SignInAdmin(ReadOnly):
    list_display = ("service", "expires_at", "refreshable", "refusal")
    list_select_related = ("service",)
    fields = (*list_display, "scopes")
