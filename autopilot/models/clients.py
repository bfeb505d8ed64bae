"""MCP clients that sign in to this node by OAuth."""

from django.db import models
from django.utils import timezone

from autopilot.models.identities import Identity


class OAuthClient(models.Model):
    """A program that may ask for consent. All that it says of itself is untrusted."""

    id = models.TextField(primary_key=True)  # Random, or the address of its metadata document.
    name = models.CharField(max_length=64)
    redirect_uris = models.JSONField()
    secret_hash = models.CharField(max_length=64, blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Consent(models.Model):
    """A person has let a client act as one of their agents. It is signed in while it has tokens."""

    agent = models.OneToOneField(Identity, models.CASCADE, primary_key=True, related_name="consent")
    client = models.ForeignKey(OAuthClient, models.CASCADE, related_name="consents")
    resource = models.TextField()  # This node's MCP address at the time. Its tokens work at no other.
    redirect_uri = models.TextField()
    code_challenge = models.TextField()
    given_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"consent for {self.agent_id[:8]}"


class ClientToken(models.Model):
    """One that was spent stays until it expires, so that its reuse is noticed."""

    class Kind(models.TextChoices):
        CODE = "code"
        ACCESS = "access"
        REFRESH = "refresh"

    hash = models.CharField(primary_key=True, max_length=64)
    kind = models.CharField(max_length=8, choices=Kind)
    consent = models.ForeignKey(Consent, models.CASCADE, related_name="tokens")
    expires_at = models.DateTimeField(db_index=True)
    spent_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.kind} of {self.consent_id[:8]}"
