"""The stdio stream: a JSON-RPC message on each line, or a batch, as revision 2025-03-26 allows."""

import os
import threading

from signet_mcp.server.jsonrpc import INVALID_REQUEST, Message, ProtocolError, encode
from signet_mcp.server.limits import messages_within_limits
from signet_mcp.server.session import Respond, Session

NOT_A_BATCH = ProtocolError(INVALID_REQUEST, "A batch is a list of JSON-RPC messages.")
# Its replies are held until all are there, and each may be far larger than its request.
MAX_BATCH = 100
LONG_BATCH = ProtocolError(INVALID_REQUEST, f"A batch is at most {MAX_BATCH} messages. Split it.")


class Wire:
    def __init__(self) -> None:
        # From here on, a stray print or a child process cannot touch the protocol.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._writing = threading.Lock()

    def serve(self, session: Session) -> None:
        """Until the client hangs up."""
        for message in messages_within_limits(self._input, self.send):
            if not isinstance(message, list):
                session.receive(message, self.send)
            elif not message:
                self.send(NOT_A_BATCH.reply_to(None))
            elif len(message) > MAX_BATCH:
                self.send(LONG_BATCH.reply_to(None))
            else:
                self._serve_batch(message, session)
        session.close()
        self._writing.acquire()  # Never released: the process ends, and not in mid-line.

    def send(self, message: Message | list[Message] | None) -> None:
        if not message:
            return
        line = encode(message)
        with self._writing:
            try:
                self._output.write(line)
                self._output.flush()
            except OSError:
                os._exit(0)  # Nobody is listening any more.

    def _serve_batch(self, messages: list[object], session: Session) -> None:
        respond = self._gathering(len(messages))
        for message in messages:
            if isinstance(message, dict) and "method" in message:
                session.receive(message, respond)
            else:
                respond(NOT_A_BATCH.reply_to(None))

    def _gathering(self, count: int) -> Respond:
        """Holds a batch's replies until all are there."""
        replies: list[Message | None] = []
        gathering = threading.Lock()

        def respond(reply: Message | None) -> None:
            with gathering:
                replies.append(reply)
                if len(replies) == count:
                    self.send([each for each in replies if each])

        return respond
