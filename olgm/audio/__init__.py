"""Audio from files, pipes and arrays, as mono samples at a model's rate."""

from olgm.audio.gap import Gap
from olgm.audio.reading import Audio, Recording, open_audio, read_audio
from olgm.audio.samples import Resampler

__all__ = ["Audio", "Gap", "Recording", "Resampler", "open_audio", "read_audio"]
