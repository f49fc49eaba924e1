import json
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import norm

from olgm import Recognizer
from olgm.cli import main
from olgm.evaluation import evaluate, fit_methods
from olgm.training import ScoreTable, decode_clips, read_manifest

MARKUP = "<script>alert(1)</script> $x^$"


def olgm(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def table(count, seed):
    """d1 alone separates the classes by 1.5 deviations, and h2 alone by 2."""
    valid = np.arange(count) % 2 == 0
    values = np.random.default_rng(seed).normal(size=(count, 2)) + np.outer(~valid, [1.5, -2])
    return ScoreTable.from_arrays(values, valid, ["d1", "h2"], np.arange(count) // 40)


@pytest.mark.parametrize("fit_set", [True, False])
def test_equal_errors_are_those_of_theory(fit_set):
    methods = fit_methods(table(2000, 0)) if fit_set else None
    measured = evaluate(table(4000, 1), methods).summary.methods
    separations = {"on-line garbage": 1.5, "LDA on d": 1.5, "LDA on h": 2, "LDA on d and h": 2.5}
    for name, separation in separations.items():
        assert measured[name].equal_error.value == pytest.approx(norm.sf(separation / 2), abs=0.02)
        assert measured[name].operating.far["oov"].value == pytest.approx(0.05, abs=0.025)
        assert measured[name].calibration_error.value < 0.04


def test_with_no_fit_set_nothing_is_judged_on_what_it_was_fitted_to():
    values = np.random.default_rng(0).normal(size=(200, 80))
    summary = evaluate(ScoreTable.from_arrays(values, np.arange(200) % 2)).summary
    assert summary.methods["fitted"].equal_error.value > 0.4


def test_figures_from_few_impostors_carry_a_caution():
    methods = fit_methods(table(400, 0))
    assert "rest on only" in evaluate(table(40, 1), methods).summary.notes[0]
    assert not evaluate(table(400, 1), methods).summary.notes


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_report_terminal_and_overlay(tmp_path):
    data, scores = table(200, 0), tmp_path / "scores.csv"
    rows = [f"{MARKUP},{v},{x[1]}" for v, x in zip(data.valid, data.values, strict=True)]
    scores.write_text("\n".join(["id,label,score", *rows]))
    verifier, report = tmp_path / "$x^$.json", tmp_path / "report.html"
    olgm("fit", scores, "-o", verifier)
    printed = olgm("evaluate", scores, "--verifier", verifier, "--report", report, "--json")

    page = Page(report.read_text("utf-8"))
    assert MARKUP in page.text
    assert "script" not in page.tags
    assert len(page.links) == 3
    assert all(link.startswith("data:") for link in page.links)
    far = f"{100 * json.loads(printed)['methods']['fitted']['far_at_5']['value']:.1f}"
    assert far in page.text
    assert far in olgm("evaluate", scores)
    assert "fitted on the test data" in olgm("evaluate", scores, "--fit", scores)

    (tmp_path / "measured.json").write_text(printed)
    overlay = ["--measured", tmp_path / "measured.json", "--method", "fitted"]
    options = ["--accuracy", 0.97, "--vocabulary", 100, "--plot", tmp_path / "plot.svg", "--json"]
    curve = json.loads(olgm("simulate", *options, *overlay))["curve"]
    assert curve[-1]["word_accuracy"] == pytest.approx(0.97, abs=0.005)
    assert "measured: fitted" in (tmp_path / "plot.svg").read_text("utf-8")


def test_every_baseline_rejects_real_speech_far_better_than_chance(speech):
    folder = speech / "tasks" / "digits-8k"
    recognizer = Recognizer(folder / "grammar.txt")
    fit, test = (
        decode_clips(read_manifest(folder / name)[::3], recognizer)
        for name in ("fit.csv", "test.csv")
    )
    methods = fit_methods(fit, recognizer)
    measured = evaluate(test, methods, recognizer).summary.methods
    assert len(measured) == 10
    for name in ("garbage HMM", "phone loop", "bigram loop", "trigram loop"):
        assert measured[name].equal_error.value < 0.25

    others = [example for example in test if example.clip.kind == "speech"]
    summary = evaluate(others, methods, recognizer).summary
    assert summary.recognized is None
    assert summary.methods["fitted"].operating.far["speech"] is not None
