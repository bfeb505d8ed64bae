"""Turning other people's text into HTML in which it cannot hide, or pose as something else."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString

from autopilot.text import visible

_UNUSUAL = r"[^\t\n -~]+"
_OUTSIDE_FIELDS = re.compile(rf"(<textarea\b.*?</textarea>|<input\b[^>]*>)|{_UNUSUAL}", re.DOTALL)
_JSON_TOKEN = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)(\s*:)?')

# The node's messages name the flags of the command line. Here those are fields.
_FIELDS = {
    "--allow-new-issuer": "the consent to another issuer",
    "--allow-private-network": "“Allow a server on my own network”",
    "--allow-remote-execution": "the consent to send inputs off this computer",
    "--allow-side-effects": "the consent to change data",
    "--api-key-name": "the name of the key's header or parameter",
    "--auth-prefix": "the prefix",
    "--client-id": "a client id",
    "--client-secret-env NAME": "a client secret",
    "--extra-query": "“Let callers add query parameters”",
    "--authorization-url": "the sign-in page",
    "--issuer": "the issuer",
    "--login-field": "the login's plain fields",
    "--login, the operation that logs in": "the operation that logs in",
    "--password-env NAME": "a password",
    "--token-at": "“Where the token is in the answer”",
    "--token-url": "“Where tokens come from”",
    "--oauth-scheme and --oauth-flow": "“Flow”",
    "--server": "the server",
    "--unchecked-body": "“Let callers send a body that the document does not allow”",
    "--username-env NAME": "a secret one",
    "--username": "a user name",
}
_FLAG = re.compile("|".join(_FIELDS))


def spell_out_hidden(html: str) -> str:
    """Done to every whole page, so that no template can forget it. What was typed in a field stays."""
    return _OUTSIDE_FIELDS.sub(lambda found: found[1] or visible(found[0].replace("\r", "")), html)


def has_hidden(text: str) -> bool:
    return any(visible(run) != run for run in re.findall(_UNUSUAL, text.replace("\r\n", "\n")))


def code(text: str) -> SafeString:
    """JSON or a request. Each string is isolated, so right-to-left text cannot reorder what is around it."""
    text = text.replace("\r\n", "\n")
    parts, done = [], 0
    for token in _JSON_TOKEN.finditer(text):
        kind = "key" if token[2] else "string"
        parts += [
            _marked(text[done : token.start()]),
            f'<bdi class="{kind}" dir="ltr">{_marked(token[1])}</bdi>',
        ]
        done = token.end(1)
    return SafeString("".join(parts) + _marked(text[done:]))


def prose(message: str) -> SafeString:
    """One of the node's messages, with its `commands` set as code."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape(message)
    return SafeString(
        "".join(
            f"<code>{escape(part)}</code>" if number % 2 else escape(_FLAG.sub(lambda f: _FIELDS[f[0]], part))
            for number, part in enumerate(parts)
        )
    )


def marked(text: str) -> SafeString:
    return SafeString(_marked(text.replace("\r\n", "\n")))


def _marked(text: str) -> str:
    return re.sub(_UNUSUAL, _mark_hidden, escape(text))


def _mark_hidden(run: re.Match[str]) -> str:
    return "".join(char if (shown := visible(char)) == char else f"<mark>{shown}</mark>" for char in run[0])
