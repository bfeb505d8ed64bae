from functools import cached_property

from django.db import models
from django.utils import timezone

from autopilot.crypto.keys import PublicKeys
from autopilot.models.ids import ID_LENGTH


class Role(models.TextChoices):
    OWNER = "owner"
    APPROVER = "approver"
    MEMBER = "member"
    AGENT = "agent"
    DEVICE = "device"
    CONTACT = "contact"
    STRANGER = "stranger"


PERSON_ROLES = (Role.OWNER, Role.APPROVER, Role.MEMBER)


class ToolList(models.TextChoices):
    AUTO = "auto", "Native tools while they fit, else search"
    NATIVE = "native", "Always native tools"
    SEARCH = "search", "Always search"


class Identity(models.Model):
    """Anyone who can ask for a call. The id is the hash of its public keys, so a row pins them."""

    id = models.CharField(primary_key=True, max_length=ID_LENGTH)
    role = models.CharField(max_length=16, choices=Role)
    name = models.CharField(max_length=64)
    card = models.TextField()
    signing_key = models.CharField(max_length=43)
    sealing_key = models.CharField(max_length=43)
    created_at = models.DateTimeField(default=timezone.now)
    # A removed agent stays, for the history. A removed contact or device becomes a stranger instead.
    removed_at = models.DateTimeField(null=True, blank=True)

    # Whose agent it is. None for the first owner, whose identity is the node's own.
    person = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="agents")
    # An approver, a member, or an agent of one. Copied from the person, so that a call need not read that.
    outside_account = models.BooleanField(default=False)
    decides_for = models.JSONField(default=list, blank=True)  # An approver's services. Empty for all.

    # People and agents
    token_hash = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001 (many have none)
    sealed_keys = models.BinaryField(default=b"")
    tool_list = models.CharField(max_length=8, choices=ToolList, default=ToolList.AUTO)
    may_use_contacts = models.BooleanField(default=False)
    # The most that it may use. Empty for no such limit.
    services = models.JSONField(default=list, blank=True)
    up_to = models.CharField(max_length=1, blank=True)

    # The MCP client that it runs in. The others are unset where the client's own limits hold.
    client = models.CharField(max_length=32, blank=True)
    max_answer = models.PositiveIntegerField(null=True, blank=True)
    wait = models.FloatField(null=True, blank=True)
    max_name = models.PositiveIntegerField(null=True, blank=True)

    # Other nodes
    url = models.TextField(blank=True)
    allow_private_network = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "identities"

    def __str__(self) -> str:
        # A stranger chose its own name, and may have chosen that of someone trusted.
        return f"stranger {self.id[:8]}" if self.role == Role.STRANGER else self.name

    @cached_property
    def public_keys(self) -> PublicKeys:
        return PublicKeys.decode(self.signing_key, self.sealing_key)

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    @property
    def is_person(self) -> bool:
        return self.role in PERSON_ROLES

    @property
    def audience_role(self) -> str:
        return Role.MEMBER if self.outside_account else self.role

    @property
    def spender_id(self) -> str:
        """Whose own budget its calls count in. A member could otherwise get a fresh one with a new agent."""
        return self.person_id if self.outside_account and self.person_id else self.id

    @property
    def reaches_other_nodes(self) -> bool:
        """Their tools count as x."""
        return self.is_owner or (self.may_use_contacts and self.up_to in ("", "x"))

    @property
    def was_removed(self) -> bool:
        """A contact or device that was removed is a stranger, but for having a name."""
        return self.role == Role.STRANGER and bool(self.name)

    @property
    def is_another_node(self) -> bool:
        return self.role not in (*PERSON_ROLES, Role.AGENT)
