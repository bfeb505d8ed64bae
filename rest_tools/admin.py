from django.contrib import admin

from autopilot.admin import ReadOnly, site
from rest_tools.models import Correction, StoredDocument


@admin.register(StoredDocument, site=site)
class StoredDocumentAdmin(ReadOnly):
    # Not its address, whose query may hold a key.
    list_display = fields = ("title", "version", "hash", "imported_at")
    large = ("content", "original", "listing", "provenance")


@admin.register(Correction, site=site)
class CorrectionAdmin(ReadOnly):
    list_display = fields = ("service", "title", "operation", "letter")
