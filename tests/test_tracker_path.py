"""A host's path, as the Python tracker takes it."""

import numpy as np
import pytest
from scipy.special import log_softmax

import olgm
from olgm import Segment
from olgm.core import tracker as module

SPANS = [(-1, 0, 2, 0), (0, 2, 3, 7), (0, 3, 4, 0), (0, 4, 6, 15), (-1, 6, 7, 0)]
PATH = [Segment(word, start, end, unit=unit) for word, start, end, unit in SPANS]


def tracked(units=(0, 0, 7, 0, 15, 15, 0), **options):
    scores = log_softmax(12 * np.eye(30)[list(units)], 1)
    tracker, buffer = olgm.GarbageTracker(silence=[0], **options), np.empty(30, np.float32)
    for buffer[:] in scores:
        tracker.update(buffer)
    return tracker, scores


def test_units_give_the_evidence_of_their_scores():
    tracker, scores = tracked([0, 3, 7, 0, 15, 9, 0])
    summed = [Segment(w if u else -1, a, b, scores[a:b, u].sum()) for w, a, b, u in SPANS]
    first, second = (tracker.evidence([0], ["go"], path=p, choices=2).path for p in (PATH, summed))
    assert first.word == second.word
    assert first.gaps == {name: pytest.approx(gaps, abs=1e-4) for name, gaps in second.gaps.items()}


@pytest.mark.parametrize(
    ("units", "text", "accepted"),
    [((0, 0, 7, 0, 15, 15, 0), "go", True), ((0, 0, 9, 0, 3, 3, 0), "go", False),
     ((0, 0, 7, 0, 15, 15, 0), "<unk>", False)],
)  # fmt: skip
def test_only_a_known_word_that_was_said_passes(units, text, accepted):
    evidence = tracked(units)[0].evidence([0], [text], path=PATH, choices=2)
    assert olgm.Verifier.default("ctc").verify(evidence).accepted == accepted


def test_an_unknown_word_is_rejected_without_a_path_too():
    lax = olgm.Verifier(features=["d1"], weights=[1], threshold=1e9)
    verdicts = [lax.verify(tracked()[0].evidence([0], [text])) for text in ("go", "go <UNK>")]
    assert [each.accepted for each in verdicts] == [True, False]


@pytest.mark.parametrize("offset", [0, -0.5, -90])
def test_a_score_that_no_path_could_have_is_refused(offset):
    tracker = olgm.GarbageTracker(silence=[0])
    tracker.update(log_softmax(np.random.default_rng(0).normal(0, 5, (7, 30)), 1) + offset)
    zeros = [Segment(word, start, end, 0.0) for word, start, end, _ in SPANS]
    with pytest.raises(olgm.OlgmError, match="give its unit"):
        tracker.evidence([0], path=zeros, choices=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"texts": ["go on"]}, "1 words, but the best text, 'go on', has 2"),
        ({"choices": None}, "how many words the grammar allowed"),
        ({"path": [Segment(0, 0, 7, unit=30)]}, "no scores for unit 30"),
        ({"path": [Segment(0, 0, 7, unit=-1)]}, "no scores for unit -1"),
    ],
)
def test_what_would_give_a_wrong_verdict_is_refused(changes, message):
    with pytest.raises(olgm.OlgmError, match=message):
        tracked()[0].evidence([0], **{"texts": ["go"], "path": PATH, "choices": 2} | changes)


def test_past_its_limit_the_tracker_asks_for_scores(monkeypatch):
    monkeypatch.setattr(module, "MAX_KEPT", 100)
    tracker, _ = tracked()
    with pytest.raises(olgm.OlgmError, match="each segment's own score"):
        tracker.evidence([0], path=PATH, choices=2)
    assert tracker.evidence([0], path=[Segment(0, 0, 7, -3.0)], choices=2).path


def test_a_models_own_verifier_judges_a_tracker_with_its_settings():
    verifier = olgm.Verifier.default("olgm-en-2-small")
    evidence = tracked(settings=verifier.settings)[0].evidence([0], ["go"], path=PATH, choices=2)
    assert verifier.verify(evidence).text == "go"
    assert olgm.Verifier.shipped_for(evidence) == verifier
