"""A scripted model that speaks all three protocols, and answers 400 to what their real servers refuse."""

import json

from tests.workbench.llm.strict import anthropic, chat, responses
from tests.workbench.llm.strict.rules import Invalid
from workbench.llm.scripted import Raw, ScriptedModel

PROTOCOLS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": anthropic}


class StrictModel(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.refused = []

    def respond(self, received):
        self.received.append(received)
        protocol, body = PROTOCOLS[received.path], json.loads(received.body)
        try:
            protocol.check(body, received.headers)
            line = self.script.popleft()
        except (Invalid, LookupError, TypeError) as error:
            self.refused.append(f"{type(error).__name__}: {error}")
            refusal = {"error": {"type": "invalid_request_error", "message": self.refused[-1]}}
            return Raw(json.dumps(refusal).encode(), 400)
        turn = line(body) if callable(line) else line
        return turn if isinstance(turn, Raw) else Raw(protocol.stream(turn, len(self.received), body))
