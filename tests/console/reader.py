"""The console as a browser without scripts meets it: pages, and the forms on them."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.test import Client

from autopilot import calls
from autopilot.invocations.requests import CallOptions
from autopilot.people.identities import find_identity
from autopilot.people.login_links import new_login_link


class _Forms(HTMLParser):
    """Each button's label, with the address and the fields that pressing it would post."""

    def __init__(self):
        super().__init__()
        self.buttons, self._action, self._fields, self._open = [], None, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "form":
            self._action, self._fields = given.get("action", ""), {}
        elif self._fields is None:
            return
        elif tag == "input" and name and given["type"] != "file":
            if given["type"] not in ("radio", "checkbox") or "checked" in given:
                self._fields.setdefault(name, []).append(
                    value or ("on" if given["type"] == "checkbox" else "")
                )
        elif tag == "textarea" and name:
            self._open = self._fields[name] = []
        elif tag == "select" and name:
            self._open = self._fields.setdefault(name, [])
            self._open.append(None)
        elif tag == "option" and self._open is not None and ("selected" in given or self._open[-1] is None):
            self._open[-1] = value
        elif tag == "button":
            self._open = []
            self.buttons.append(
                (self._open, given.get("formaction", self._action), self._fields, name, value)
            )

    def handle_data(self, data):
        if self._open is not None and self.lasttag != "option" and self.lasttag != "select":
            self._open.append(data)

    def handle_endtag(self, tag):
        if tag in ("select", "textarea", "button"):
            self._open = None
        elif tag == "form":
            self._fields = None


class Page:
    def __init__(self, reader, response):
        self._reader, self.response, self.status = reader, response, response.status_code
        query = response.request["QUERY_STRING"]
        self.path = response.request["PATH_INFO"]
        self.url = f"{self.path}?{query}" if query else self.path
        self.html = response.content.decode()
        main = self.html.partition("<main")[2].partition(">")[2] or self.html
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return f"<{self.status} {self.url}: {self.text[:1500]}>"

    def _buttons(self, label):
        parser = _Forms()
        parser.feed(self.html)
        return [each for each in parser.buttons if "".join(each[0]).strip() == label]

    def has_button(self, label):
        return bool(self._buttons(label))

    def confirm(self, **typed):
        """The plan that this page shows."""
        return self.press("Confirm", **typed)

    def fields_of(self, label, **typed):
        """What the first button with this label posts. None leaves a field out."""
        assert self.has_button(label), self
        _, _, fields, name, value = self._buttons(label)[0]
        data = fields | ({name: value} if name else {}) | typed
        return {key: each for key, each in data.items() if each is not None}

    def press(self, label, **typed):
        fields = self.fields_of(label, **typed)
        return self._reader.post(urljoin(self.url, self._buttons(label)[0][1]), fields)


class Reader:
    def __init__(self):
        self.client = Client(enforce_csrf_checks=True, headers={"Host": "localhost", "Accept": "text/html"})

    def sign_in(self):
        assert self.get(new_login_link()).press("Sign in").path == "/"
        return self

    def get(self, url, **headers):
        return Page(self, self.client.get(url, follow=True, headers=headers))

    def post(self, url, data):
        return Page(self, self.client.post(url, data, follow=True))


def ask(agent, tool, tool_input):
    """An invocation that stays where it is put, since no node is running."""
    return calls.call(find_identity(agent), tool, tool_input, CallOptions())
