import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss, roc_auc_score, roc_curve

from olgm.evaluation.metrics import Verdicts, compare_with_best, error_rates
from olgm.training.labels import Labels


def sample(count=600, speakers=None):
    random = np.random.default_rng(0)
    kinds = random.choice(["valid", "speech", "noise"], count, p=[0.6, 0.3, 0.1])
    in_three = (kinds == "valid") & (random.random(count) < 0.95)
    right = in_three & (random.random(count) < 0.9)
    scores = np.round(random.normal(size=count) + 2 * ~right, 1)  # with ties
    scores[:5] = np.inf
    labels = Labels(kinds, speakers or [""] * count, right, in_three)
    return labels, Verdicts(scores, random.random(count), scores <= 1)


def test_rates_agree_with_trying_every_threshold():
    labels, verdicts = sample()
    metrics = error_rates(labels, verdicts)
    valid, speech = labels.kinds == "valid", labels.kinds == "speech"
    decisions = [verdicts.scores <= threshold for threshold in np.unique(verdicts.scores)[:-1]]

    for level, accepted in [
        (metrics.medium, next(a for a in decisions if np.mean(~a[valid]) <= 0.05)),
        (metrics.high, next(a for a in decisions if np.mean(~a[valid]) <= 0.15)),
        (metrics.operating, verdicts.accepted),
    ]:
        kept = accepted & valid
        assert level.srr.value == pytest.approx(np.mean(~accepted[valid]))
        assert level.far["noise"].value == pytest.approx(accepted[labels.kinds == "noise"].mean())
        assert level.far["speech"].value == pytest.approx(accepted[speech].mean())
        assert level.error_first.value == pytest.approx(np.mean(~labels.right[kept]))
        assert level.error_first_three.value == pytest.approx(np.mean(~labels.right_in_three[kept]))
    assert metrics.far_at_5 == metrics.medium.far["speech"]
    tenth = next(a for a in decisions if np.mean(~a[valid]) <= 0.1)
    assert metrics.far_at_10.value == pytest.approx(tenth[speech].mean())
    strict = [a for a in decisions if a[speech].mean() <= 0.05][-1]
    assert metrics.right_at_5.value == pytest.approx((strict & labels.right)[valid].mean())


def test_equal_error_agrees_with_scikit_learn():
    labels, verdicts = sample()
    spoken = labels.kinds != "noise"
    accepts, hits, _ = roc_curve(
        labels.valid[spoken], -np.minimum(verdicts.scores[spoken], 99), drop_intermediate=False
    )
    expected = np.maximum(accepts, 1 - hits).min()
    assert error_rates(labels, verdicts).equal_error.value == pytest.approx(expected)


def test_auc_and_nce_agree_with_scikit_learn():
    labels, verdicts = sample()
    spoken, metrics = labels.kinds != "noise", error_rates(labels, verdicts)
    auc = roc_auc_score(labels.valid[spoken], -np.minimum(verdicts.scores[spoken], 99))
    assert metrics.auc.value == pytest.approx(auc)
    own, base = verdicts.confidence, np.full(600, labels.right.mean())
    nce = 1 - log_loss(labels.right, own) / log_loss(labels.right, base)
    assert metrics.nce.low < metrics.nce.value == pytest.approx(nce)


def test_calibration_error_of_a_worked_example():
    right = np.array([True, True, True, False, False, False, False, False])
    labels = Labels(np.where(right, "valid", "speech"), [""] * 8, right, right)
    confidence = np.repeat([1.0, 0.05], 4)
    metrics = error_rates(labels, Verdicts(-confidence, confidence, right))
    assert metrics.calibration_error.value == pytest.approx((0.25 + 0.05) / 2)


def test_intervals_are_binomial_for_strangers_and_wider_for_like_speakers():
    labels, verdicts = sample(2000)
    srr = error_rates(labels, verdicts).operating.srr
    binomial = 2 * 1.96 * (srr.value * (1 - srr.value) / labels.valid.sum()) ** 0.5
    assert srr.high - srr.low == pytest.approx(binomial, rel=0.2)

    ranks = np.argsort(np.argsort(verdicts.scores))
    clustered = error_rates(*sample(2000, [f"s{rank // 100}" for rank in ranks])).operating.srr
    assert clustered.high - clustered.low > 3 * binomial


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["valid", "speech"])
def test_one_class_gives_only_the_rates_that_exist(kind):
    right = np.full(10, kind == "valid")
    labels = Labels(np.full(10, kind), [""] * 10, right, right)
    scores = np.arange(10.0)
    metrics = error_rates(labels, Verdicts(scores, np.full(10, 0.5), scores < 3))
    assert metrics.far_at_5 is metrics.right_at_5 is metrics.equal_error is None
    rate = metrics.operating.right if kind == "valid" else metrics.operating.far["speech"]
    assert rate.value == pytest.approx(0.3)


def test_no_errors_in_n_examples_has_the_exact_interval():
    right = np.arange(100) < 60
    labels = Labels(np.where(right, "valid", "speech"), [""] * 100, right, right)
    verdicts = Verdicts(np.arange(100.0), right * 1.0, right)
    metrics, exact = error_rates(labels, verdicts), binomtest(0, 40).proportion_ci()
    assert (metrics.far_at_5.value, metrics.far_at_5.low) == (0, 0)
    assert metrics.far_at_5.high == pytest.approx(exact.high)
    assert metrics.operating.right.low == pytest.approx(binomtest(60, 60).proportion_ci().low)
    twins = compare_with_best(labels, {"a": verdicts, "b": verdicts}, ["a"])["FAR@5"]
    assert twins.differences["b"].high == pytest.approx(exact.high)


def test_a_paired_difference_is_as_sure_as_the_disagreements_allow():
    labels, best = sample(4000)
    # The same scores, but for a tenth of the impostors that are now accepted at any threshold.
    slipped = labels.impostors & (np.arange(4000) % 10 == 0)
    worse = Verdicts(np.where(slipped, -9, best.scores), best.confidence, best.accepted)
    compared = compare_with_best(labels, {"worse": worse, "best": best}, ["worse", "best"])
    assert {each.best for each in compared.values()} == {"best"}
    difference = compared["FAR@10"].differences["worse"]
    first, second = (error_rates(labels, each).far_at_10 for each in (worse, best))
    assert difference.value == pytest.approx(first.value - second.value)
    width = 2 * 1.96 * (difference.value * (1 - difference.value) / labels.impostors.sum()) ** 0.5
    assert difference.high - difference.low == pytest.approx(width, rel=0.25)
    assert difference.high - difference.low < (first.high - first.low) / 2
