from django.db import models
from django.utils import timezone

from autopilot.models.ids import ID_LENGTH


class AuditEntry(models.Model):
    """A person's decision: who did what, to what. Never holds a secret or a payload."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=128)
    action = models.CharField(max_length=64)
    subject = models.TextField()
    detail = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"

    @property
    def detail_in_words(self) -> str:
        """Brief, for a row of a table: long lists are only counted."""
        return ", ".join(
            f"{name}: {_briefly(value)}" for name, value in self.detail.items() if value not in (None, "", [])
        )


def _briefly(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) if len(value) <= 3 else f"{len(value):,}"
    return str(value)


class UsedKey(models.Model):
    """An idempotency key whose call has left the database, by archiving or by a restore."""

    mark = models.CharField(primary_key=True, max_length=48)  # A hash of the key and its requester.
    invocation = models.CharField(max_length=ID_LENGTH, blank=True)  # If that is in the archive.
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.mark


class Setting(models.Model):
    """A value for the whole node, shared by every process that uses the database."""

    name = models.CharField(primary_key=True, max_length=64)
    value = models.JSONField()

    def __str__(self) -> str:
        return self.name
