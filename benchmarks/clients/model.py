"""A stub model, in the four dialects that the clients speak. A generator decides which tools it calls."""

import json

from tests.support.shop import unique

_UNFINISHED = "it never finished the job"


class Model:
    """`job` yields (tool, arguments), and is sent the tool's answer as the client passed it to the model."""

    def __init__(self, job):
        self._job, self._started = job, False
        self.outcome = _UNFINISHED

    def __call__(self, seen):
        request = seen.json if seen.body else {}
        for ending, dialect in _DIALECTS.items():
            if seen.path.endswith(ending):
                return dialect(request, self._next)
        return 404, {}

    def _next(self, names, answers):
        if not any(name.endswith("get_result") for name in names):
            return None  # A request on the side, such as for a title.
        try:
            tool, arguments = self._job.send(_text(answers[-1]) if self._started else None)
            self._started = True
            [name] = [name for name in names if name.endswith(tool)]
            return name, arguments
        except StopIteration:
            if self.outcome == _UNFINISHED:
                self.outcome = ""
        except Exception as error:
            self.outcome = f"{error!r:.600} after {answers[-1:]!r:.600}"
        return None


def _text(answer):
    if isinstance(answer, list):
        return "".join(part.get("text", "") for part in answer)
    return answer


def _events(*events):
    lines = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    text = "".join(f"{line}data: {json.dumps(each)}\n\n" for line, each in zip(lines, events, strict=True))
    return 200, text.encode(), {"Content-Type": "text/event-stream"}


def _messages(request, decide):
    parts = [
        part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"]
    ]
    answers = [part["content"] for part in parts if part["type"] == "tool_result"]
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call := decide([each["name"] for each in request.get("tools", [])], answers):
        block = {"type": "tool_use", "id": unique("toolu_"), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": unique("msg_"), "role": "assistant", "model": "stub", "content": [], "usage": usage}
    return _events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    )


def _responses(request, decide):
    spaces = {each.get("name", ""): None for each in request["tools"]}
    spaces |= {tool["name"]: each["name"] for each in request["tools"] for tool in each.get("tools", [])}
    answers = [each["output"] for each in request["input"] if each.get("type") == "function_call_output"]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call := decide(list(spaces), answers):
        item = {"type": "function_call", "call_id": unique("call"), "name": call[0]}
        item |= {"namespace": spaces[call[0]], "arguments": json.dumps(call[1])}
    return _events(
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": unique("resp")}},
    )


def _contents(request, decide):
    names = [
        tool["name"] for each in request.get("tools", []) for tool in each.get("functionDeclarations", [])
    ]
    parts = [part for each in request["contents"] for part in each["parts"] if "functionResponse" in part]
    call = decide(names, [next(iter(part["functionResponse"]["response"].values())) for part in parts])
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    return _events({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


def _chat(request, decide):
    answers = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    message = {"role": "assistant", "content": "Done."}
    if call := decide([each["function"]["name"] for each in request.get("tools", [])], answers):
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message |= {
            "content": None,
            "tool_calls": [{"id": unique("call"), "type": "function", "function": function}],
        }
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return 200, {
        "id": unique("chat"),
        "object": "chat.completion",
        "created": 1,
        "model": "stub",
        "choices": [choice],
    }


_DIALECTS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _contents,
    "/chat/completions": _chat,
}
