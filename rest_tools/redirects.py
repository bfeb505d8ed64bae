"""Following redirects, for an owner who asked for it. Only a GET or a HEAD is ever sent on, with no body."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, unquote_plus, urljoin, urlsplit

from autopilot.errors import CallFailed, Invalid
from autopilot.net import Stream, is_local, origin_of, stream, withheld
from autopilot.net.dialling import Deadline
from autopilot.services.credentials import Credentials
from autopilot.services.sending import send_request
from rest_tools.documents.store import load_document
from rest_tools.tools import ToolConfig, compiled
from rest_tools.wire import WireRequest
from rest_tools.wire.routes import routes_beside
from rest_tools.wire.urls import has_dot_segment

MAX_HOPS = 5
_READS = ("GET", "HEAD")
_SAFE_HEADERS = ("accept", "accept-language", "range")


def is_redirect(answer: Stream) -> bool:
    return answer.status in (301, 302, 303, 307, 308) and "location" in answer.headers


@dataclass(frozen=True, repr=False)
class Redirects:
    config: ToolConfig
    request: WireRequest
    credentials: Credentials
    deadline: Deadline

    def follow(self, first: Stream, open_answers: ExitStack) -> tuple[Stream, str]:
        """The answer to pass on, and a note on it. If the way fails, that is the API's own answer."""
        try:
            last = self._last(first, open_answers)
        except TimeoutError:
            cause = "The time ran out."
        except (CallFailed, Invalid) as failure:
            cause = failure.cause if isinstance(failure, CallFailed) else failure.message
            cause = withheld(cause, {self.request.url: "the API"})
        else:
            is_read = self.request.method in _READS
            return last, "" if is_read else "The API answered 303, and this is what its `location` gave."
        return first, f"This is a redirect, and nothing was fetched from its `location`. {cause}"

    def _last(self, answer: Stream, open_answers: ExitStack) -> Stream:
        if not self.config.connection.follow_redirects:
            raise Invalid("The provider can have it followed, with --follow-redirects.")
        if answer.status != 303 and (self.request.method not in _READS or self.request.body):
            raise Invalid("A write, or a request with a body, is never sent again.")
        url, is_own = self.request.url, True
        for _ in range(MAX_HOPS):
            before, url = url, self._target(url, answer.headers["location"])
            if is_local(url) and not is_local(before):
                raise Invalid("It leads from another computer to this one.")
            is_own = is_own and self._is_same_operation(url)  # Once away, others would choose the address.
            answer = open_answers.enter_context(self._hop(url, with_credentials=is_own))
            if answer.status >= 400:
                how = "" if is_own else " without the provider's credentials"
                raise Invalid(f"Asked{how}, that address answered {answer.status}.")
            if not is_redirect(answer):
                return answer
        raise Invalid(f"It leads through more than {MAX_HOPS} others.")

    def _hop(self, url: str, *, with_credentials: bool) -> AbstractContextManager[Stream]:
        method, seconds = "HEAD" if self.request.method == "HEAD" else "GET", self.deadline.remaining()
        headers = [each for each in self.request.headers if each[0].lower() != "content-type"]
        if with_credentials:
            return send_request(
                self.config.endpoint, self.credentials, method, url, headers=headers, timeout=seconds
            )
        headers = [each for each in headers if each[0].lower() in _SAFE_HEADERS]
        return stream(method, url, reach=self.config.connection.reach, timeout=seconds, headers=headers)

    def _target(self, url: str, location: str) -> str:
        """Without our own keys, which a server copies along with the rest of the query."""
        try:
            address, _, query = urljoin(url, location).partition("#")[0].partition("?")
        except ValueError:
            raise Invalid("It is not a valid address.") from None
        ours = {f"{name}={key}" for (place, name), key in self.credentials.values.items() if place == "query"}
        query = "&".join(pair for pair in query.split("&") if unquote_plus(pair) not in ours)
        return f"{address}?{query}" if query else address

    def _is_same_operation(self, url: str) -> bool:
        asked, target = urlsplit(self.request.url), urlsplit(url)
        if self.request.method not in _READS or origin_of(url) != origin_of(self.request.url):
            return False
        document = load_document(self.config.document)
        operation = document.operation(self.config.operation)
        assert operation is not None
        same_path = target.path.rstrip("/") == asked.path.rstrip("/")
        if compiled(self.config).fixed or "?" in operation.path:  # Nothing that was settled may change.
            return same_path and sorted(parse_qsl(target.query, True)) == sorted(parse_qsl(asked.query, True))
        base = urlsplit(self.config.connection.server).path.rstrip("/") + "/"
        if same_path or not target.path.startswith(base) or has_dot_segment(unquote(target.path)):
            return same_path
        before, after = (
            routes_beside(document, operation).fitting(unquote(path[len(base) :]).rstrip("/").split("/"), {})
            for path in (asked.path, target.path)
        )
        return operation in after and after.keys() <= before.keys()
