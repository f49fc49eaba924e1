"""The default settings on real speech, held to the floors that the README's figures clear."""

from functools import cache

import numpy as np
import pytest

from olgm import Recognizer
from olgm.evaluation import evaluate
from olgm.evaluation.compare import Methods
from olgm.training import decode_clips, fit_verifier, read_manifest


@pytest.fixture(scope="module")
def decoded(speech):
    @cache
    def decode(task, split="test"):
        folder = speech / "tasks" / task
        recognizer = Recognizer(next(folder.glob("grammar.*")))
        return decode_clips(read_manifest(folder / f"{split}.csv"), recognizer)

    return decode


@pytest.mark.parametrize(
    ("task", "floor"),
    [("commands", 0.87), ("numbers", 0.73), ("digits-8k", 0.9), ("words", 0.79), ("coffee", 0.91)],
)
def test_valid_clips_are_recognized(decoded, task, floor):
    valid = [example for example in decoded(task) if example.clip.kind == "valid"]
    assert np.mean([any(example.right[:1]) for example in valid]) >= floor


@pytest.mark.parametrize(
    ("task", "right", "false_accepts"),
    [
        ("commands", 0.75, {"speech": 0.1, "noise": 0.02}),
        ("numbers", 0.5, {"speech": 0.1, "near-miss": 0.15}),
        ("digits-8k", 0.6, {"speech": 0.1}),
        ("words", 0.3, {"speech": 0.15}),
        ("coffee", 0.8, {}),
        ("coffee-near-miss", 0.75, {"near-miss": 0.15}),
    ],
)
def test_the_shipped_verifier_with_no_fitting(decoded, task, right, false_accepts):
    metrics = evaluate(decoded(task), Methods()).summary.methods["shipped"]
    assert metrics.operating.right.value >= right
    for kind, most in false_accepts.items():
        assert metrics.operating.far[kind].value <= most
    assert task != "commands" or metrics.calibration_error.value <= 0.05


def test_a_verifier_fitted_for_five_percent_accepts_about_that(decoded):
    methods = Methods({"fitted": fit_verifier(decoded("commands", "fit")).verifier})
    metrics = evaluate(decoded("commands"), methods).summary.methods["fitted"]
    assert metrics.operating.far["speech"].low <= 0.05 <= metrics.operating.far["speech"].high
    assert metrics.right_at_5.value >= 0.76
