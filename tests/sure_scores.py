"""Scores for made-up speech, from a model that is sure of every phone."""

import numpy as np

PAUSE_FRAMES = 8


def scores_of(model, said, doubt=12.0):
    """A comma stands for a pause."""
    best = [0] * PAUSE_FRAMES
    for word in said.replace(",", " , ").split():
        phones = () if word == "," else model.spell([word], None)[word][0]
        best += [unit for phone in phones for unit in (model.phones.index(phone), 0)]
        best += [] if phones else [0] * PAUSE_FRAMES
    best += [0] * PAUSE_FRAMES
    return np.where(np.arange(len(model.phones)) == np.array(best)[:, None], 0, -doubt).astype("f4")


def hear(recognizer, said):
    evidence = recognizer.compiled.evidence(scores_of(recognizer.model, said))
    return recognizer.verifier.verify(evidence)
