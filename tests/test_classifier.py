import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from olgm.training import lda
from olgm.training.calibration import calibrate
from olgm.training.classifier import GarbageClassifier
from olgm.training.folds import assign_folds
from olgm.training.rates import choose_threshold, independent_examples, observed_rate


def sample(count, seed=0):
    """Correlated scores in very different units, and which rows are valid."""
    mixing = np.random.default_rng(99).normal(size=(6, 6)) * np.logspace(-3, 3, 6)
    random = np.random.default_rng(seed)
    valid = random.random(count) < 0.6
    return (random.normal(size=(count, 6)) + 0.8 * ~valid[:, None]) @ mixing + 500, valid


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("rate", [{}, {"false_accept": 0.05}, {"false_reject": 0.1}])
def test_passes_the_estimator_checks(rate):
    check_estimator(GarbageClassifier(0.1, **rate))


def test_becomes_a_verifier_that_decides_alike():
    values, valid = sample(400)
    fitted = GarbageClassifier(false_accept=0.1).fit(values, valid)
    verifier = fitted.to_verifier(list("abcdef"))
    scores = verifier.score(values)
    assert ((scores <= verifier.threshold) == fitted.predict(values)).all()
    assert verifier.confidence(scores).mean() == pytest.approx(valid.mean(), abs=0.02)
    assert verifier.at(false_accept=0.02).threshold < verifier.threshold


def test_a_table_fitted_in_blocks_has_the_weights_of_the_whole(monkeypatch):
    values, valid = sample(60_000)
    whole = GarbageClassifier(0).fit(values, valid)
    monkeypatch.setattr(lda, "BLOCK_CELLS", 60_000)
    blocks = GarbageClassifier(0).fit(values, valid)
    assert np.abs(blocks.decision_function(values) - whole.decision_function(values)).max() < 0.02


def test_works_in_a_pipeline():
    values, valid = sample(400)
    pipeline = Pipeline([("scale", StandardScaler()), ("verify", GarbageClassifier())])
    search = GridSearchCV(pipeline, {"verify__shrinkage": [0, 1]}, scoring="roc_auc")
    search.fit(values, np.where(valid, "valid", "oov"))
    assert search.best_params_ == {"verify__shrinkage": 0}
    assert search.best_score_ > 0.85


def test_without_shrinkage_the_weights_are_the_papers():
    values, valid = sample(500)
    within = sum(np.cov(values[side].T, bias=True) * side.sum() for side in (valid, ~valid))
    peer = np.linalg.solve(within, values[~valid].mean(0) - values[valid].mean(0))
    ratios = GarbageClassifier(shrinkage=0).fit(values, valid).weights_ / peer
    assert ratios[0] > 0
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-5)


@pytest.mark.parametrize("shrinkage", [0, None])
def test_constant_and_duplicated_columns_change_no_decision(shrinkage):
    values, valid = sample(500)
    padded = np.column_stack([values, np.full(500, 0.1), values[:, 2]])
    plain = GarbageClassifier(shrinkage).fit(values, valid)
    fitted = GarbageClassifier(shrinkage).fit(padded, valid)
    assert fitted.weights_[6] == 0
    assert np.mean(fitted.predict(padded) == plain.predict(values)) > 0.99


def test_a_column_that_gives_the_class_away_is_used():
    values, valid = sample(100)
    values[:, 0] = valid
    assert GarbageClassifier(0).fit(values, valid).score(values, valid) == 1


@pytest.mark.parametrize("rate", ["false_accept", "false_reject"])
@pytest.mark.parametrize("count", [150, 600])
def test_the_stated_rate_holds_on_new_data(rate, count):
    """With enough examples it does on average, and with few it does nine times in ten."""
    values, valid = sample(20_000, seed=1000)
    counted = valid == (rate == "false_reject")
    fits = [GarbageClassifier(0.05, **{rate: 0.1}).fit(*sample(count, seed)) for seed in range(30)]
    errors = np.array([np.mean(fit.predict(values[counted]) != valid[counted]) for fit in fits])
    if count == 600:
        assert errors.mean() == pytest.approx(0.1, abs=0.015)
    else:
        assert np.mean(errors <= 0.1) >= 0.8
        assert errors.mean() > 0.04


@pytest.mark.parametrize(("speakers", "each"), [(15, 1), (60, 1), (300, 1), (10, 30), (30, 10)])
def test_few_examples_give_a_threshold_that_holds_nine_times_in_ten(speakers, each):
    random, held = np.random.default_rng(0), []
    voices = np.repeat(np.arange(speakers), each)
    for _ in range(400):
        scores = 0.5 * random.normal(size=speakers)[voices] + random.normal(size=len(voices))
        worth = independent_examples(scores, list(map(str, voices)))
        held.append(norm.cdf(choose_threshold(scores, scores, 0.02, None, worth), 0, 1.25**0.5))
    assert 0.86 <= np.mean(np.array(held) <= 0.02) <= 0.985


def test_calibration_recovers_known_odds():
    random = np.random.default_rng(0)
    scores = random.normal(100, 2, 50_000)
    slope, intercept = calibrate(scores, random.random(50_000) < expit(1.5 * (scores - 101)))
    assert (slope, -intercept / slope) == pytest.approx((1.5, 101), abs=0.05)


def test_a_speakers_quirk_is_not_mistaken_for_skill():
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(60), 10)
    values = random.normal(size=(60, 30))[speakers] + 0.1 * random.normal(size=(600, 30))
    reject = speakers % 2 == 0

    def accuracy(names):
        scores = GarbageClassifier(0.1).fit(values, ~reject, names).held_out_
        return np.mean((scores > np.median(scores)) == reject)

    assert accuracy(None) > 0.75
    assert accuracy([f"s{speaker}" for speaker in speakers]) < 0.62


def test_speakers_are_split_when_one_holds_a_whole_class():
    reject = np.arange(20) < 5
    folds, by_speaker = assign_folds(reject, ["a"] * 5 + ["b"] * 15, 5)
    assert not by_speaker
    assert sorted(folds[reject]) == [0, 1, 2, 3, 4]


def test_shrinkage_keeps_a_prior_unless_the_data_know_better():
    random = np.random.default_rng(0)
    reject = np.arange(300) % 2 == 0
    values = random.normal(size=(300, 20))
    values[:, 0] += 2 * reject
    weights = GarbageClassifier(prior=0).fit(values, ~reject).weights_
    assert np.abs(weights[1:]).max() < 0.15 * weights[0]
    values[:, 1] += 2 * reject
    weights = GarbageClassifier(prior=0).fit(values, ~reject).weights_
    assert weights[1] > 0.5 * weights[0] > 0


def test_thresholds_allow_for_ties_and_forced_rejections():
    tied = np.repeat([0.0, 1.0], [30, 70])
    assert not (tied <= choose_threshold(tied, tied, 0.05, None)).any()
    half_forced = np.concatenate([np.arange(100.0), np.full(100, np.inf)])
    assert np.mean(half_forced <= choose_threshold(half_forced, tied, 0.05, None)) == 0.05
    assert np.mean(half_forced > choose_threshold(tied, half_forced, None, 0.6)) == 0.6


def test_a_rate_too_low_to_see_is_extrapolated():
    scores = norm.ppf(np.arange(1, 40) / 40)
    assert norm.cdf(choose_threshold(scores, scores, 0.001, None)) == pytest.approx(0.001, rel=0.5)


def test_an_interval_for_no_events_follows_the_rule_of_three():
    rate = observed_rate(np.zeros(50, bool))
    assert (rate.low, rate.high) == pytest.approx((0, 1 - 0.025 ** (1 / 50)))


def test_two_examples_of_each_class_are_enough():
    scores, valid = np.array([[0.0], [0.2], [3.0], [3.1]]), np.array([True, True, False, False])
    assert GarbageClassifier().fit(scores, valid).predict(scores).tolist() == valid.tolist()
