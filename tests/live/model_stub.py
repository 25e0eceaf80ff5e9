"""A stand-in for four model APIs, which records each request and can call one tool."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

ANSWER = "Understood, and duly noted."


class Call(NamedTuple):
    name: str
    arguments: dict
    namespace: str | None = None


class ModelStub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.wanted = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self, request):
        """The wanted call, made once, as soon as a request offers a tool whose name ends so."""
        for namespace, name in offered(request):
            if self.wanted and name.endswith(self.wanted.name):
                call, self.wanted = Call(name, self.wanted.arguments, namespace), None
                return call
        return None


def offered(request):
    items = request["input"] if isinstance(request.get("input"), list) else []
    for tool in (tool for holder in (request, *items) for tool in holder.get("tools") or []):
        if tool.get("type") == "namespace":
            yield from ((tool["name"], inner["name"]) for inner in tool["tools"])
        else:
            for inner in tool.get("functionDeclarations") or [tool.get("function", tool)]:
                yield None, inner.get("name", "")


def anthropic(call, id):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": 100, "output_tokens": 5}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "stub"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call, id):
    content = [{"type": "output_text", "text": ANSWER, "annotations": []}]
    item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    if call:
        item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, **call._asdict()}
        item["arguments"] = json.dumps(call.arguments)
    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": id, "output": [item], "usage": usage}},
    ]


def chat(call, id):
    delta = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": id, "type": "function", "function": function}]
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    chunk = {"id": id, "created": 0, "model": "stub"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta}]},
        {**chunk, "choices": [last], "usage": usage},
        "[DONE]",
    ]


def gemini(call, id):
    part = (
        {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": ANSWER}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": id, "candidates": [candidate]}]


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self.do_GET()
        self.server.requests.append(request)
        events = api(self.server.next_call(request), uuid.uuid4().hex[:20])
        body = "".join(map(server_sent, events)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass
