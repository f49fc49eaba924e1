"""Getting the encoder, from a stand-in for the hub on this machine."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest

from olgm.acoustic.phones import cache, encoder
from olgm.acoustic.phones.encoder import EncoderUnavailableError, encoder_bytes
from olgm.acoustic.phones.sizes import SMALL

WHOLE, START = np.random.default_rng(0).bytes(300_000), 100_000
ENCODER = SMALL.encoder._replace(
    start=START, end=len(WHOLE), sha256=hashlib.sha256(WHOLE[START:]).hexdigest()
)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(dict(self.headers))
        if not self.path.startswith("/moved"):
            self.send_response(302)
            self.send_header("Location", "/moved")
            return self.end_headers()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body, fault = WHOLE[first : last + 1], self.server.fault
        self.send_response(200 if fault == "no ranges" else 206)
        self.end_headers()
        sent = {"no ranges": WHOLE, "changed": body[::-1], "": body}.get(fault, body[:1000])
        self.wfile.write(sent)
        while fault in ("stall", "trickle") and not self.server.done.wait(0.02):
            self.wfile.write(b"x" * (fault == "trickle"))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.fault, server.done = [], "", threading.Event()
        server.handle_error = lambda *_: None  # the client hangs up on purpose
        address = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: address)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        for name, value in {"OLGM_WHISPER": "", "HF_TOKEN": "secret", "no_proxy": "*"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.mark.parametrize("fault", ["", "no ranges"])
def test_only_the_encoder_is_asked_for_and_nothing_is_told(hub, fault):
    hub.fault = fault
    assert encoder_bytes(ENCODER) == WHOLE[START:]
    assert {request["Range"] for request in hub.requests} == {f"bytes={START}-{len(WHOLE) - 1}"}
    assert {request["User-Agent"] for request in hub.requests} == {"olgm"}
    assert "secret" not in str(hub.requests)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("stall", "timed out"), ("trickle", "stalled"), ("cut", "broke off"), ("changed", "checksum")],
)
def test_a_bad_transfer_is_named_and_leaves_nothing(hub, monkeypatch, tmp_path, fault, cause):
    hub.fault = fault
    assert 2 * encoder.PATIENCE < 15
    monkeypatch.setattr(encoder, "PATIENCE", 0.5)
    with pytest.raises(EncoderUnavailableError, match=cause):
        cache.cached_network(SMALL._replace(encoder=ENCODER))
    assert not any(tmp_path.iterdir())


def test_a_cache_that_cannot_be_written_says_why(hub, monkeypatch, tmp_path, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(cache, "_assemble", lambda *_: b"network")
    monkeypatch.setattr("os.fsync", full)
    assert cache.cached_network(SMALL) == b"network"
    assert "No space left on device" in caplog.text
    assert not any((tmp_path / "olgm").iterdir())
