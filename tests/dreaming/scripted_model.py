"""A model that answers from a script, behind both HTTP APIs and the stand-in programs."""

import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAM = Path(__file__).with_name("scripted_program.py")
TOKENS = 150


@dataclass
class Reply:
    text: str = '{"operations": []}'
    ending: str = (
        "done"  # Or truncated, declined, hang, tool, error; or raw, to send the text as the body.
    )
    status: int = 200
    headers: dict = field(default_factory=dict)


def claiming(*claims):
    """Each is a quote and its value. It cites the evidence that holds the quote, else the first."""

    def reply(request):
        rows = [json.loads(line) for line in re.findall(r'^\{"id".*', request, re.MULTILINE)]
        operations = [
            {
                "operation": "add_claim_value",
                "payload": {"entity": "kiln", "aspect": "a", "claim": "fact", "value": value},
                "evidence": [{"source_ref": source["id"], "quote": quote}],
            }
            for quote, value in claims
            for source in [next((row for row in rows if quote in row["text"]), rows[0])]
        ]
        return Reply(json.dumps({"operations": operations}))

    return reply


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.default = [], Reply()
        self.prompts, self.requests = [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def settings(self, provider):
        if provider in ("openai", "anthropic"):
            return {"provider": provider, "model": "m", "url": self.url}
        command = [sys.executable, "-S", str(PROGRAM), provider, self.url]
        return {"provider": provider, "command": command}

    def answer(self, prompt):
        self.prompts.append(prompt)
        reply = self.script.pop(0) if self.script else self.default
        return reply(prompt) if callable(reply) else reply


def chat(reply):
    message = {"content": reply.text, "refusal": "No." if reply.ending == "declined" else None}
    ending = "length" if reply.ending == "truncated" else "stop"
    usage = {"prompt_tokens": TOKENS - 50, "completion_tokens": 50}
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage}


def messages(reply):
    ending = {"truncated": "max_tokens", "declined": "refusal"}.get(reply.ending, "end_turn")
    usage = {"input_tokens": TOKENS - 70, "cache_read_input_tokens": 20, "output_tokens": 50}
    content = [{"type": "thinking", "thinking": "{"}, {"type": "text", "text": reply.text}]
    return {"content": content, "stop_reason": ending, "usage": usage}


SHAPES = {"/v1/chat/completions": chat, "/v1/messages": messages, "/program": vars}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        said = [body.get("system", ""), *(message["content"] for message in body["messages"])]
        reply = self.server.answer("\n".join(said))
        if reply.ending == "hang":
            self.server.closing.wait()
            return
        is_raw = reply.status != 200 or reply.ending == "raw"
        shaped = reply.text if is_raw else json.dumps(SHAPES[self.path](reply))
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(shaped.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(shaped.encode())

    def log_message(self, *_):
        pass
