from django.db import models
from django.utils import timezone

from autopilot.models.capabilities import Service
from autopilot.models.identities import Identity


class SignIn(models.Model):
    """The tokens that a service's tools share, or those of one person."""

    id = models.CharField(primary_key=True, max_length=64)
    service = models.ForeignKey(
        Service, models.CASCADE, null=True, related_name="+"
    )  # None until it is shared.
    person = models.ForeignKey(Identity, models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    sealed_issuer = models.BinaryField(
        default=b""
    )  # What discovery found, with the client that we registered.
    sealed_tokens = models.BinaryField(default=b"")
    scopes = models.JSONField(default=list, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    refreshable = models.BooleanField(default=False)
    client_auth = models.CharField(max_length=32, blank=True)  # How the issuer last took the client secret.

    # Why the owner must act. With the digest of a refused secret, setting another is enough.
    refusal = models.TextField(blank=True)
    refused_secret = models.CharField(max_length=64, blank=True)
    # The API answered 401 to this access token. The time stays until it accepts one.
    doubted = models.BooleanField(default=False)
    doubted_at = models.DateTimeField(null=True, blank=True)

    # Every write after a request to the issuer is conditional on the `turn` that was taken before it.
    turn = models.PositiveBigIntegerField(default=0)
    renewing_since = models.DateTimeField(null=True, blank=True)
    failure = models.TextField(blank=True)  # Of the last renewal, for the calls that waited for it.

    def __str__(self) -> str:
        return f"sign-in {self.id[:8]}"


class PendingSignIn(models.Model):
    """A browser has been sent to the issuer, and has not come back yet."""

    state_digest = models.CharField(primary_key=True, max_length=64)
    sign_in = models.ForeignKey(SignIn, models.CASCADE, related_name="+")
    redirect_uri = models.TextField()
    sealed = models.BinaryField(default=b"")  # The endpoint and the issuer with which it began.
    scopes = models.JSONField(default=list, blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"pending sign-in {self.sign_in_id[:8]}"


class PersonalKey(models.Model):
    """One person's key for a service. It goes to no other origin than the one that it was given for."""

    person = models.ForeignKey(Identity, models.CASCADE, related_name="+", db_index=False)
    service = models.ForeignKey(Service, models.CASCADE, related_name="+")
    origin = models.TextField()
    sealed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "service", "origin"], name="one_per_origin")]

    def __str__(self) -> str:
        return f"key of {self.person_id[:8]}"
