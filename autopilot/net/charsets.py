"""Bytes as the text that their Content-Type says they are."""

import codecs
from contextlib import suppress
from email.message import Message
from functools import lru_cache

# Python has these codecs, but no document is in them. They take quadratic time, or give lone surrogates.
_NO_CHARSETS = {"punycode", "idna", "utf-7", "unicode-escape", "raw-unicode-escape"}


@lru_cache(maxsize=256)
def charset_of(content_type: str) -> str:
    parsed = Message()
    parsed["content-type"] = content_type
    with suppress(LookupError, ValueError):
        # Not get_content_charset, which runs any codec that a `charset*=` names.
        charset = codecs.lookup(str(parsed.get_param("charset", "utf-8"))).name
        "".encode(charset)
        if charset not in _NO_CHARSETS:
            return charset
    return "utf-8"
