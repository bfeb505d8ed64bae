from datetime import datetime

from django.db import models
from django.utils import timezone

from autopilot.models.identities import Identity
from autopilot.models.ids import ID_LENGTH


class Then(models.TextChoices):
    """From the weakest to the strongest."""

    RUN = "run"
    ASK = "ask"
    DENY = "deny"


class Rule(models.Model):
    """What to do with calls that meet a condition; or, with a `sum`, a budget.

    Like a bar it goes by names, so that stopping a tool and sharing it again does not lift it.
    """

    name = models.CharField(max_length=64, unique=True)
    service = models.CharField(max_length=64)
    operation = models.TextField(blank=True)  # Empty for the whole service.
    holder = models.ForeignKey(Identity, models.CASCADE, null=True, blank=True, related_name="rules")
    when = models.TextField(blank=True)  # Empty for every call.
    then = models.CharField(max_length=8, choices=Then, blank=True)
    other_approver = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    expires = models.CharField(max_length=16, blank=True)  # As it was given, such as 1h.
    expires_at = models.DateTimeField(null=True, blank=True)

    sum = models.TextField(blank=True)
    limit = models.CharField(max_length=32, blank=True)  # A decimal, which SQLite would round as a number.
    per = models.CharField(max_length=8, blank=True)
    each = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def is_for(self, requester: Identity) -> bool:
        return self.holder_id in (None, requester.id, requester.person_id)

    def holds_at(self, moment: datetime) -> bool:
        return self.expires_at is None or moment < self.expires_at


class Spending(models.Model):
    """What one call counts in one budget, as two integers so that every database sums it exactly."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+", db_index=False)
    requester = models.CharField(max_length=ID_LENGTH)
    invocation = models.CharField(max_length=ID_LENGTH, db_index=True)
    at = models.DateTimeField(default=timezone.now)
    whole = models.BigIntegerField()
    billionths = models.IntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["rule", "at", "requester", "whole", "billionths"], name="spending_by_rule")
        ]

    def __str__(self) -> str:
        return f"spending of {self.invocation[:8]}"
