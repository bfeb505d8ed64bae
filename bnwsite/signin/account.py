"""The one Django user, who is the node's owner."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

USERNAME = "owner"


def owner_account() -> User:
    """Made on first use, without a password. Call inside `write()`."""
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=USERNAME, defaults=defaults)[0]
