from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from autopilot.models.identities import Identity
from autopilot.models.ids import ID_LENGTH, new_id

LETTERS = ("r", "w", "x")  # From the loosest to the tightest.


class Mode(models.TextChoices):
    MANUAL = "manual"
    ASK = "ask"
    AUTO = "auto"


class Audience(models.TextChoices):
    GRANTS = "grants", "Only those I grant it to"
    ACCOUNT = "account", "My agents and devices"
    MEMBERS = "members", "Every person here, with their agents"
    CONTACTS = "contacts", "My agents, devices and contacts"
    ANYONE = "anyone", "Anyone who can reach this node"


class Service(models.Model):
    """A connected API, MCP server or model server. Its name stands for all of its tools."""

    name = models.CharField(max_length=64, unique=True)
    kind = models.CharField(max_length=32)
    # What its backend keeps for the whole service. Names secrets, never holds them.
    settings = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Revision(models.Model):
    """What a capability was at one time. Never changed, so approvals and receipts can refer to it."""

    id = models.CharField(primary_key=True, max_length=64)  # The descriptor's digest.
    capability = models.ForeignKey("Capability", models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    # Published in the descriptor
    kind = models.CharField(max_length=32)
    summary = models.TextField(blank=True)
    description = models.TextField(blank=True)
    letter = models.CharField(max_length=1)
    marker = models.CharField(max_length=8)
    evidence = models.CharField(max_length=16)
    destructive = models.BooleanField()
    confirmed = models.BooleanField()
    descriptor = models.TextField()
    input_schema = models.TextField()  # Text, because the descriptor holds the hash of these bytes.

    # Never leaves the node
    letter_reason = models.TextField(blank=True)
    config = models.JSONField()

    def __str__(self) -> str:
        return f"revision {self.number} of {self.capability_id[:8]}"

    @property
    def letter_is_certain(self) -> bool:
        """A loose letter may understate what the call does, until a person has confirmed it."""
        return self.confirmed or self.marker != "loose"


class Embedding(models.Model):
    """What a revision means, for search. Derived, so it can be deleted and is made again."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True)
    version = models.CharField(max_length=32)  # Of the model and of the texts that it read.
    vector = models.BinaryField()

    def __str__(self) -> str:
        return f"embedding of {self.revision_id[:8]}"


class CapabilityQuerySet(models.QuerySet["Capability"]):
    def shared(self) -> "CapabilityQuerySet":
        return self.filter(removed_at=None)

    def for_listing(self) -> "CapabilityQuerySet":
        large = ("revision__input_schema", "revision__descriptor", "service__settings")
        return self.select_related("revision", "service").defer(*large).order_by("tool")


class Capability(models.Model):
    """A shared tool and its policy. A removed one stays, for the history."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    service = models.ForeignKey(Service, models.SET_NULL, null=True, related_name="capabilities")
    operation = models.TextField()  # Which of the service's operations, such as "GET /pets".
    tool = models.CharField(max_length=64, db_index=True)
    tags = models.JSONField(default=list, blank=True)
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True, blank=True)

    mode = models.CharField(max_length=8, choices=Mode, default=Mode.MANUAL)
    auto_up_to = models.CharField(max_length=1, blank=True)
    audience = models.CharField(max_length=8, choices=Audience, default=Audience.GRANTS)
    max_concurrent = models.PositiveIntegerField(default=16)
    max_per_hour = models.PositiveIntegerField(default=3600)  # For each requester; 0 is no limit.
    max_total_per_hour = models.PositiveIntegerField(null=True, blank=True)  # Unset: by the audience.
    timeout = models.FloatField(default=60)
    expires_after = models.PositiveIntegerField(null=True, blank=True)  # Unset: as the requester asks.
    select = models.TextField(null=True, blank=True)  # noqa: DJ001 (unset, like the other terms)
    # Names the rules that cover it. Empty for none, so that its calls need not look for any.
    rules_version = models.CharField(max_length=16, blank=True)

    objects = CapabilityQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "capabilities"
        constraints = [
            models.UniqueConstraint(
                fields=["tool"], condition=models.Q(removed_at=None), name="one_per_tool"
            ),
            models.UniqueConstraint(fields=["service", "operation"], name="one_per_operation"),
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def effective_mode(self) -> str:
        """Derived, never stored: a letter that tightens loses its Auto at once."""
        revision = self.revision
        if (
            self.mode == Mode.ASK
            and self.auto_up_to
            and revision.letter_is_certain
            and LETTERS.index(revision.letter) <= LETTERS.index(self.auto_up_to)
        ):
            return Mode.AUTO
        return self.mode

    @property
    def total_per_hour(self) -> int:
        """New identities cost nothing, so a tool open to anyone needs a limit on all of them together."""
        if self.max_total_per_hour is not None:
            return self.max_total_per_hour
        return 100 if self.audience == Audience.ANYONE else 0


class Grant(models.Model):
    """Where one identity stands with one capability. Each call keeps a copy of the grant it ran under."""

    capability = models.ForeignKey(Capability, models.CASCADE, related_name="grants", db_index=False)
    holder = models.ForeignKey(Identity, models.CASCADE, related_name="grants")
    envelope = models.TextField(blank=True)  # Empty for someone barred before a first call.
    by_hand = models.BooleanField(default=False)
    ask = models.BooleanField(default=False)  # Holds the holder to Ask, whatever the mode.
    granted_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revocation = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["capability", "holder"], name="one_per_holder")]

    def __str__(self) -> str:
        return f"grant of {self.capability_id[:8]} to {self.holder_id[:8]}"

    @property
    def days(self) -> int | None:
        """For how long it was given."""
        return round((self.expires_at - self.granted_at) / timedelta(days=1)) if self.expires_at else None

    def holds_at(self, moment: datetime) -> bool:
        return not self.revocation and (self.expires_at is None or moment < self.expires_at)


class Bar(models.Model):
    """Keeps one holder from a tool, or from a whole service with its later tools, whatever the audience.

    It goes by names, so that stopping a tool and sharing it again does not lift it. Only a grant given
    by hand afterwards makes an exception.
    """

    holder = models.ForeignKey(Identity, models.CASCADE, related_name="bars")
    service = models.CharField(max_length=64)
    operation = models.TextField(blank=True)  # Empty for the whole service.

    def __str__(self) -> str:
        return f"bar of {self.holder_id[:8]} from {self.service} {self.operation}".strip()


class Stop(models.Model):
    """The tool's server has changed or dropped it since this revision, so its calls wait for a review."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"stop of {self.revision_id[:8]}"
