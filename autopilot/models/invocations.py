from django.db import models
from django.utils import timezone

from autopilot.models.capabilities import Capability, Revision
from autopilot.models.identities import Identity
from autopilot.models.ids import ID_LENGTH, new_id


class State(models.TextChoices):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


PENDING = (State.WAITING, State.QUEUED)
UNFINISHED = (*PENDING, State.RUNNING)


class WaitingFor(models.TextChoices):
    # In state `waiting`
    AUTHORIZATION = "authorization", "a grant from the provider"
    SECRET = "secret", "the provider to set a secret"
    SIGN_IN = "sign_in", "the provider to sign in to the API"
    CREDENTIAL = "credential", "its person to add a credential of their own"
    REVIEW = "review", "the provider to review the tool"
    HOURLY_LIMIT = "hourly_limit", "the hourly limit to free up"
    DELIVERY = "delivery", "the other node to confirm that it arrived"
    # In state `queued`
    PROVIDER = "provider", "the provider's approval"
    SLOT = "slot", "a free slot"


class InvocationQuerySet(models.QuerySet["Invocation"]):
    def incoming(self) -> "InvocationQuerySet":
        """Those that this node answers."""
        return self.filter(provider=None)

    def outgoing(self) -> "InvocationQuerySet":
        """Those that this node sent to another."""
        return self.exclude(provider=None)

    def with_errors(self) -> "InvocationQuerySet":
        """Worded as the condition of `invocation_by_error`, so that the index is used."""
        return self.filter(error_code__gt="")

    def for_listing(self) -> "InvocationQuerySet":
        large = ("sealed_input", "sealed_answer", "revision__input_schema", "revision__descriptor")
        return self.select_related("requester", "provider", "revision").defer(*large)


class Invocation(models.Model):
    """One request for one call, from its submission to its signed result."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH, default=new_id)
    requester = models.ForeignKey(Identity, models.PROTECT, related_name="invocations", db_index=False)
    from_stranger = models.BooleanField(default=False)  # At the time: roles change.
    tool = models.CharField(max_length=64)
    state = models.CharField(max_length=16, choices=State)
    waiting_for = models.CharField(max_length=16, choices=WaitingFor, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    # A call to a tool of this node. The revision is the one it was last judged by, or ran under.
    capability = models.ForeignKey(
        Capability, models.PROTECT, null=True, blank=True, related_name="invocations", db_index=False
    )
    revision = models.ForeignKey(
        Revision, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # A call to a tool of another node, with the descriptor that came with its answer.
    provider = models.ForeignKey(
        Identity, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    remote_capability = models.CharField(max_length=64, blank=True)
    remote_descriptor = models.TextField(blank=True)
    resent = models.BooleanField(default=False)  # A second copy may have left.

    # Telling a repeat from a new request
    idempotency_key = models.CharField(max_length=255, null=True, blank=True)  # noqa: DJ001 (for the index)
    request_digest = models.CharField(max_length=64)  # Keyed: says "the same", and no more.
    joinable = models.BooleanField(default=False)  # Its requester has not been given the result yet.

    # What the rules made of it, when they and its tool were as `rules_version` says
    rules_version = models.CharField(max_length=32, blank=True)
    verdict = models.CharField(max_length=8, blank=True)
    rule = models.CharField(max_length=64, blank=True)
    rule_note = models.TextField(blank=True)
    other_approver = models.BooleanField(default=False)

    # The provider's decision
    notified_people = models.TextField(blank=True)  # Their ids, each after a space.
    approved_revision = models.CharField(max_length=64, blank=True)
    approver_id = models.CharField(max_length=64, blank=True)  # The person who gave that approval.
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.CharField(max_length=64, blank=True)

    # The claim
    turn = models.PositiveBigIntegerField(null=True, blank=True)  # The requester's nth run of the tool.
    heartbeats = models.PositiveIntegerField(default=0)
    traceparent = models.CharField(max_length=55, blank=True)  # Kept only where traces are exported.

    # The outcome. The answer is the output, or else the error's message, which may quote the input.
    error_code = models.CharField(max_length=64, blank=True)
    media_type = models.CharField(max_length=128, blank=True)
    purged = models.BooleanField(default=False)
    file_bytes = models.BigIntegerField(null=True, blank=True)  # What its file takes in the storage.
    status = models.PositiveSmallIntegerField(null=True, blank=True)  # The API's, in a completed call.
    answered_error = models.BooleanField(null=True, blank=True)  # 400 or more, or an MCP tool's `isError`.

    # Evidence. The large columns come last, where SQLite can skip them.
    envelope = models.TextField()
    grant = models.TextField(blank=True)
    result = models.TextField(blank=True)
    sealed_input = models.BinaryField(default=b"")
    sealed_answer = models.BinaryField(default=b"")

    objects = InvocationQuerySet.as_manager()

    class Meta:
        # Each index costs a page on disk at every call, so the foreign keys have none of their own.
        indexes = [
            models.Index(fields=["state", "capability"], name="invocation_by_state"),
            models.Index(fields=["capability", "requester", "turn"], name="invocation_by_turn"),
            models.Index(fields=["capability", "started_at"], name="invocation_by_start"),
            models.Index(fields=["request_digest", "created_at"], name="invocation_by_request"),
            models.Index(fields=["created_at"], name="invocation_by_age"),
            models.Index(
                fields=["state", "created_at"],
                condition=models.Q(error_code__gt=""),  # Costs a call that succeeds nothing.
                name="invocation_by_error",
            ),
            models.Index(
                fields=["created_at"], condition=models.Q(answered_error=True), name="invocation_by_api_error"
            ),
            models.Index(
                fields=["purged", "from_stranger", "finished_at"],
                condition=models.Q(finished_at__isnull=False),
                name="invocation_by_end",
            ),
            models.Index(
                fields=["finished_at"],
                condition=models.Q(decided_at=None, from_stranger=True, started_at=None),
                name="invocation_in_vain",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key", "requester"],
                condition=models.Q(idempotency_key__isnull=False),
                name="one_per_idempotency_key",
            ),
            models.CheckConstraint(
                condition=models.Q(state__in=UNFINISHED, result="")
                | ~models.Q(state__in=UNFINISHED) & ~models.Q(result=""),
                name="finished_means_signed",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool} ({self.id[:8]})"

    @property
    def is_pending(self) -> bool:
        return self.state in PENDING

    @property
    def has_input(self) -> bool:
        """Not once it is purged, nor if it was large and refused."""
        return not self.purged and bool(self.sealed_input)

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED
