"""What the REST backend keeps beside the autopilot's services and capabilities."""

from django.db import models
from django.utils import timezone

from autopilot.models import Service

KIND = "tool.rest"


class StoredDocument(models.Model):
    """An imported OpenAPI document, under the SHA-256 of its bytes."""

    hash = models.CharField(primary_key=True, max_length=64)
    title = models.TextField(blank=True)
    version = models.TextField(blank=True)
    url = models.TextField(blank=True)  # What its relative addresses are resolved against.
    imported_at = models.DateTimeField(default=timezone.now)
    listing = models.JSONField()  # See `documents.listing.Listing`.
    content = models.BinaryField()  # With its other files bundled in, and its overlays applied.
    original = models.BinaryField(default=b"")  # Before the overlays, if it has any.
    provenance = models.JSONField(default=dict, blank=True)  # See `documents.provenance.Provenance`.

    def __str__(self) -> str:
        return f"{self.title or 'Untitled'} ({self.hash[:12]})"


class Correction(models.Model):
    """The owner's word on an operation's letter: for one service, or for any with this title."""

    service = models.ForeignKey(Service, models.CASCADE, null=True, blank=True, related_name="+")
    title = models.TextField(blank=True)  # Two APIs may word an operation alike and mean different things.
    operation = models.TextField(default="")
    fingerprint = models.CharField(max_length=80, db_index=True)  # The operation as it was then.
    letter = models.CharField(max_length=1)

    def __str__(self) -> str:
        return f"{self.letter} for {self.operation}"
