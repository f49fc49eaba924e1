"""Running a network with ONNX Runtime."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


@contextmanager
def _unreported() -> Iterator[None]:
    """The runtime reports to its maker unless this is set as it loads. A host's setting stands."""
    if NO_TELEMETRY in os.environ:
        yield
        return
    os.environ[NO_TELEMETRY] = "1"
    try:
        yield
    finally:
        del os.environ[NO_TELEMETRY]


with _unreported():
    import onnxruntime


def open_session(model: bytes | str) -> onnxruntime.InferenceSession:
    """A session that works on its caller's thread alone, so that no idle thread spins."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of audio
    options.log_severity_level = 4  # failures are raised anyway
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
