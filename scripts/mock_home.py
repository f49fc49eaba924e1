"""A stand-in for Home Assistant's WebSocket API on this machine, for tests and benchmarks.

Its messages have the shapes that Home Assistant core 2026.12 sends.
"""

import json
import threading
from contextlib import suppress
from typing import Any, Self

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve


class MockHome:
    """Serves within a `with` block, and on the same port in a later one."""

    def __init__(self, token: str = "the.secret.token") -> None:
        self.token, self.port, self.state, self.is_admin = token, 0, "RUNNING", True
        self.states: dict[str, dict[str, Any]] = {}  # attributes
        self.entries: dict[str, dict[str, Any]] = {}
        self.hidden: set[str] = set()
        self.registries: dict[str, list[dict[str, Any]]] = {"device": [], "area": [], "floor": []}
        self.triggers: list[str] = []
        self.received: list[str] = []  # each message's type
        self._subscriptions: dict[ServerConnection, dict[str, int]] = {}

    def __enter__(self) -> Self:
        self._server = serve(self._attend, "127.0.0.1", self.port)
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        for socket in list(self._subscriptions):
            socket.close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def put(self, entity_id: str, name: str, *aliases: str) -> None:
        """Add or rename an entity."""
        self.states[entity_id] = {"friendly_name": name}
        self.entries[entity_id] = {
            "aliases": [None, *aliases],
            "name": None,
            "original_name": name,
            "device_id": None,
            "next_name_part": None,
        }
        self.fire("entity_registry_updated", {"action": "update", "entity_id": entity_id})

    def fire(self, kind: str, data: dict[str, Any]) -> None:
        event = {"event_type": kind, "data": data}
        for socket, numbers in list(self._subscriptions.items()):
            if kind in numbers:
                with suppress(ConnectionClosed):
                    socket.send(json.dumps({"id": numbers[kind], "type": "event", "event": event}))

    def _attend(self, socket: ServerConnection) -> None:
        if socket.request.path != "/api/websocket":
            return
        self._subscriptions[socket] = {}
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "auth_required", "ha_version": "2026.12.4"}))
            known = json.loads(socket.recv()) == {"type": "auth", "access_token": self.token}
            self.received.append("auth")
            socket.send(json.dumps({"type": "auth_ok" if known else "auth_invalid"}))
            for request in map(json.loads, socket if known else ()):
                answer = {"id": request["id"], "type": "result", **self._answer(request, socket)}
                self.received.append(request["type"])
                socket.send(json.dumps(answer | {"success": "result" in answer}))
        del self._subscriptions[socket]

    def _answer(self, request: dict[str, Any], socket: ServerConnection) -> dict[str, Any]:
        states = dict(self.states)
        match request["type"].split("/"):
            case ["subscribe_events"]:
                self._subscriptions[socket][request["event_type"]] = request["id"]
                return {"result": None}
            case ["get_config"]:
                return {"result": {"state": self.state}}
            case ["get_states"]:
                return {"result": [{"entity_id": e, "attributes": a} for e, a in states.items()]}
            case ["homeassistant", "expose_entity", "list"] if not self.is_admin:
                return {"error": {"code": "unauthorized", "message": "Unauthorized"}}
            case ["homeassistant", "expose_entity", "list"]:
                to = {e: "cloud.alexa" if e in self.hidden else "conversation" for e in states}
                return {"result": {"exposed_entities": {e: {to[e]: True} for e in states}}}
            case ["conversation", "sentences", "list"]:
                return {"result": {"trigger_sentences": self.triggers}}
            case ["config", "entity_registry", "get_entries"]:
                return {"result": {e: self.entries.get(e) for e in request["entity_ids"]}}
            case ["config", registry, "list"]:
                return {"result": self.registries[registry.removesuffix("_registry")]}
        return {"error": {"code": "unknown_command", "message": "Unknown command."}}
