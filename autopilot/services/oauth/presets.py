"""What well-known issuers must be asked before they give a refresh token, by their sign-in page's host."""

from urllib.parse import urlsplit

_PARAMS = {
    "accounts.google.com": {"access_type": "offline", "prompt": "consent"},
    "auth.atlassian.com": {"audience": "api.atlassian.com", "prompt": "consent"},
}
_OFFLINE_SCOPES = {
    "auth.atlassian.com": "offline_access",
    "login.microsoftonline.com": "offline_access",
    "login.xero.com": "offline_access",
    **dict.fromkeys(("twitter.com", "api.twitter.com", "x.com", "api.x.com"), "offline.access"),
}


def preset_params(authorization_url: str) -> dict[str, str]:
    return _PARAMS.get(urlsplit(authorization_url).hostname or "", {})


def preset_offline_scope(authorization_url: str) -> str:
    return _OFFLINE_SCOPES.get(urlsplit(authorization_url).hostname or "", "")
