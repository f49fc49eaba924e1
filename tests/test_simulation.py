import numpy as np
import pytest

from olgm.errors import OlgmError
from olgm.simulation import Simulator, detection_at, neighbour_distance, syllable_perplexity

# Table 1 of Kai and Nakagawa: original accuracy -> (accuracies after rejection, rates by size).
TABLE_1 = {
    97: (
        [96, 94, 92, 87, 60, 50],
        {
            10: [54, 70, 78, 87, 98, 98],
            20: [51, 67, 77, 87, 98, 99],
            50: [45, 64, 76, 87, 98, 99],
            100: [49, 71, 80, 89, 98, 99],
            300: [44, 66, 76, 87, 98, 99],
            600: [54, 73, 81, 90, 98, 99],
        },
    ),
    95: (
        [94, 92, 90, 85, 60, 50],
        {
            10: [34, 55, 65, 78, 94, 97],
            20: [26, 49, 63, 79, 95, 97],
            40: [40, 60, 69, 82, 96, 98],
            100: [32, 53, 65, 79, 96, 98],
            200: [32, 57, 67, 81, 96, 98],
            500: [33, 58, 69, 83, 97, 98],
        },
    ),
}


def test_meets_the_papers_table():
    errors = []
    for accuracy, (remaining, rows) in TABLE_1.items():
        for size, printed in rows.items():
            curve = Simulator(accuracy / 100, size).run().curve
            simulated = [100 * detection_at(curve, left / 100) for left in remaining]
            errors.extend(np.abs(np.subtract(simulated, printed)))
    assert len(errors) == 72
    assert np.mean(errors) <= 3


def test_agrees_with_drawing_every_score():
    simulator = Simulator(0.9, 12, syllables=9, length=3, offset=5)
    random, trials = np.random.default_rng(1), 40_000
    right = random.normal(850 / 3, 25 / 3**0.5, (trials, 3))
    wrong = random.normal(simulator.wrong_mean / 3 - 5, 40 / 3**0.5, (trials, 3, 8))
    words = random.normal(simulator.wrong_mean, 40, (trials, 12))
    loop, spoken = np.maximum(right, wrong.max(2)).sum(1), right.sum(1)
    recognized = spoken > words[:, :11].max(1)
    assert recognized.mean() == pytest.approx(0.9, abs=0.01)
    for point in simulator.run().curve[::20]:
        kept = recognized & (loop - spoken <= point.threshold)
        detected = loop - words.max(1) > point.threshold
        assert point.word_accuracy == pytest.approx(kept.mean(), abs=0.015)
        assert point.detection_rate == pytest.approx(detected.mean(), abs=0.015)


def test_a_seed_repeats_a_run():
    simulator = Simulator(0.97, 100)
    assert simulator.run(1000, seed=3) == simulator.run(1000, seed=3)
    assert simulator.run(1000, seed=3) != simulator.run(1000, seed=4)


@pytest.mark.parametrize("compensation", [{"syllables": 30}, {"offset": 20}, {"distance": 2.5}])
def test_each_compensation_makes_detection_easier(compensation):
    plain = Simulator(0.97, 100).run(30_000)
    compensated = Simulator(0.97, 100, **compensation).run(30_000)
    assert compensated.syllable_accuracy > plain.syllable_accuracy + 0.05
    assert detection_at(compensated.curve, 0.95) > detection_at(plain.curve, 0.95) + 0.03


def test_distance_keeps_the_wrong_words_distribution():
    simulator = Simulator(0.97, 100, distance=3)
    mean, deviation = simulator.wrong_syllable
    assert 3 * mean + 850 / 4 == pytest.approx(simulator.wrong_mean)
    assert 3 * deviation**2 + 25**2 / 4 == pytest.approx(40**2)


def test_lexicon_measures():
    assert syllable_perplexity([["a", "b"], ["c", "d"]]) == pytest.approx(4)
    assert neighbour_distance([["a", "b"], ["a", "c"], ["x", "y", "z"]]) == pytest.approx(5 / 3)


@pytest.mark.parametrize(
    ("name", "value"),
    [("accuracy", 97), ("accuracy", float("nan")), ("vocabulary", 1), ("distance", 5)],
)
def test_names_a_setting_out_of_range(name, value):
    with pytest.raises(OlgmError, match=name):
        Simulator(**{"accuracy": 0.97, "vocabulary": 100, name: value})
