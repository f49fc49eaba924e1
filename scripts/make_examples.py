"""Synthesize the example and test clips. Needs `pip install piper-tts huggingface-hub`.

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

ROOT = Path(__file__).parent.parent
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16_000
MARGIN_SECONDS = 0.25
HISS = 3e-4  # a quiet room, since no microphone gives digital silence

COMMANDS = [
    "Lights on.",
    "Turn off the kitchen lights.",
    "Set a timer for five minutes.",
    "Lock the front door.",
]
OTHER_SPEECH = ["Good morning everyone.", "Order a large pizza."]
NEAR_MISSES = ["Unlock the front door."]


def main() -> None:
    model, settings = (hf_hub_download("rhasspy/piper-voices", VOICE + s) for s in ("", ".json"))
    voice = PiperVoice.load(model, settings)
    repeatable = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.5)
    rng = np.random.default_rng(0)
    for text in COMMANDS + OTHER_SPEECH + NEAR_MISSES:
        (chunk,) = voice.synthesize(text, repeatable)
        speech = soxr.resample(chunk.audio_float_array, chunk.sample_rate, RATE)
        samples = np.pad(speech, round(MARGIN_SECONDS * RATE))
        name = "-".join(text.lower().rstrip(".").split())
        folder = ROOT / ("tests/clips" if text in NEAR_MISSES else "examples/clips")
        folder.mkdir(exist_ok=True)
        soundfile.write(folder / f"{name}.flac", samples + rng.normal(0, HISS, len(samples)), RATE)


if __name__ == "__main__":
    main()
