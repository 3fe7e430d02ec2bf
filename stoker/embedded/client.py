"""A client whose requests go straight to an API in the same process."""

import json
from concurrent.futures import Executor

from flask import Flask
from urllib3 import BaseHTTPResponse, HTTPResponse

from app.engine.runtime.runtime import Runtime
from app.service.inspect import unattended
from stoker.client.http import Client, Json, StackRef
from stoker.embedded.engine import Trees
from stoker.errors import StokerError


class EmbeddedClient(Client):
    is_embedded = runs_engine = True

    def __init__(self, api: Flask, project: str, token: str, runtime: Runtime, trees: Trees, thread: Executor) -> None:
        """Requests run on `thread`, so that Ctrl-C cuts short no transaction."""
        super().__init__(runtime.settings.public_url, project, token)
        self._api, self._runtime, self._trees, self._thread = api.test_client(), runtime, trees, thread
        self.found: set[str] = set()  # the ids of the stacks that the command named

    def find(self, name_or_id: str) -> StackRef:
        stack = super().find(name_or_id)
        if unattended.acts_through_a_trust(self._runtime, stack.id):
            raise StokerError(
                f"{stack.name} acts through a Keystone trust that only its server can use; use that server"
            )
        self.found.add(stack.id)
        return stack

    def attend(self, stack: StackRef) -> None:
        root_id = unattended.root_of(self._runtime, stack.id)
        if root_id in self._trees.root_ids():
            return
        if missing := unattended.types_lacking(self._runtime, root_id):
            raise StokerError(
                f"this command cannot carry {stack.name} on, because it lacks the plug-in, credentials or setting for "
                + ", ".join(missing)
            )
        self._trees.add(root_id)

    def _request(self, method: str, url: str, headers: dict[str, str], body: Json | None) -> BaseHTTPResponse:
        content = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        # The public URL may have a prefix, which a proxy would take off.
        path = url.removeprefix(self._url)
        answer = self._thread.submit(
            self._api.open, path, method=method, headers=headers, data=content, content_type="application/json"
        ).result()
        return HTTPResponse(answer.data, dict(answer.headers), answer.status_code)
