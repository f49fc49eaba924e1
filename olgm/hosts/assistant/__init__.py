"""Following a Home Assistant: its API, what it exposes, and the grammar for that."""

from importlib.util import find_spec

from olgm.errors import OlgmError

if not (find_spec("websockets") and find_spec("home_assistant_intents")):
    raise OlgmError("Home Assistant: install the extra: pip install 'olgm[home-assistant]'")
