"""Word confidences for transcripts: `verify_ctc`, graphs with a language model, and CTM."""

import json
import math
import shutil
import subprocess
from itertools import groupby, product

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import log_softmax, logit, logsumexp

import olgm
from olgm.cli import main
from olgm.grammar.ctc import SEARCH
from olgm.grammar.network import WordArc, WordNetwork
from olgm.hosts.ctc import ctc_evidence
from olgm.hosts.scores import ScoreDecoder

NAMES = ["_", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
LETTERS = olgm.Tokens(NAMES, 0)
SAID = "__GGO_||_T_O|B_E_D|_"


def heard(frames=SAID, names=NAMES):
    return log_softmax(16 * np.eye(len(names))[[names.index(each) for each in frames]], 1)


def words(result):
    return result.hypotheses[0].words


@pytest.mark.parametrize("seed", range(6))
def test_a_words_odds_are_those_of_every_alignment_summed(seed):
    tokens = olgm.Tokens(["_", "a", "b"], 0)
    scores = log_softmax(np.random.default_rng(seed).normal(0, 2, (6, 3)), 1)
    word = ["a", "ab", "aab"][seed % 3]
    spelling = [
        scores[range(6), path].sum()
        for path in product(range(3), repeat=6)
        if "".join(tokens.names[unit] for unit, _ in groupby(path) if unit) == word
    ]
    odds = logit(math.exp(logsumexp(spelling)))
    (contest,) = ctc_evidence(scores + 7, word, tokens).contests
    assert contest.odds == pytest.approx(odds if odds > 0 else -math.log1p(-odds), abs=1e-4)


@pytest.mark.parametrize("text", ["GO TO BED", "go to bed", " Go, to — bed!\n", "GO|TO|BED|"])
def test_a_transcript_is_aligned_however_it_is_written(text):
    result = olgm.verify_ctc(heard(), text, LETTERS)
    assert result.accepted
    assert result.text.lower().replace(",", "").rstrip("!") == "go to bed"
    times = [time for word in words(result) for time in (word.start, word.end)]
    assert times == pytest.approx(0.02 * np.array([2, 5, 9, 12, 13, 18]))


def test_word_pieces_need_no_separator():
    names = ["▁go", "▁to", "▁b", "ed", "▁", "b", "_"]
    scores = heard(["_", "▁go", "_", "▁to", "▁b", "_", "ed", "_"], names)
    for text in ("go to bed", "▁go▁to▁bed"):
        assert olgm.verify_ctc(scores, text, olgm.Tokens(names, 6)).text == "go to bed"


def test_the_doubt_falls_on_the_word_that_may_be_another():
    scores = heard()
    scores[SAID.index("E"), NAMES.index("A")] = -0.2
    result = olgm.verify_ctc(scores, ["go to bed", "go to bad", "no to bed"], LETTERS)
    go, to, bed = (word.confidence for word in words(result))
    assert not result.accepted and not result.text
    assert min(go, to) > 0.99 and 0.2 < bed < 0.8
    assert [each.text for each in result.hypotheses] == ["go to bed", "go to bad", "no to bed"]


@pytest.mark.parametrize(
    "text",
    ["go to bad", "go bed", "go to", "go to be d", "go to <unk> bed", "x" * 40, "", None, []],
)
def test_what_was_not_said_is_rejected(text):
    assert not olgm.verify_ctc(heard(), text, LETTERS).accepted


def test_a_word_outside_the_vocabulary_is_doubted_more():
    def confidence(spelled, tokens=LETTERS, **options):
        scores = heard(f"_{spelled}_", list(tokens.names)) / 2
        return words(olgm.verify_ctc(scores, spelled, tokens, **options))[0].confidence

    assert confidence("BED") > confidence("BEDZ") + 0.1
    assert confidence("BEDZ", vocabulary={"bedz"}) > confidence("BEDZ", vocabulary={"bed"}) + 0.1
    german = olgm.Tokens([*NAMES, "Ü"], 0)
    assert confidence("BETZ", german) == pytest.approx(confidence("BEST", german))


def test_a_token_that_was_rounded_to_impossible_is_only_wrong():
    scores = np.where(heard() < -1, -np.inf, 0)
    confidences = [word.confidence for word in words(olgm.verify_ctc(scores, "go to bad", LETTERS))]
    assert confidences[0] > 0.99 > 0.1 > confidences[2]


@pytest.mark.parametrize(
    ("scores", "text", "message"),
    [(heard().T, "go", "29 tokens"), (np.exp(heard()), "go", "probabilities"),
     (heard(), "go 2 bed", "cannot spell '2'"), (heard(), 7, "text: pass")],
)  # fmt: skip
def test_a_mistake_in_the_call_is_named(scores, text, message):
    with pytest.raises(olgm.OlgmError, match=message):
        olgm.verify_ctc(scores, text, LETTERS)


@pytest.mark.parametrize("loop", [True, False])
def test_a_graph_with_a_language_model_gets_the_verifier_for_one(loop):
    vocabulary = tuple(map("".join, product("bcdfghjklm", "aeiou", "bdfgklmnprs")))
    arcs = tuple(WordArc(word, 1, -6.0) for word in range(len(vocabulary)))
    network = WordNetwork(vocabulary, (arcs, arcs * loop), (-math.inf, 0.0))
    graph = LETTERS.network_graph(network, LETTERS.spell(vocabulary))
    decoder = ScoreDecoder(graph, SEARCH, blank=0, settings={"model": "ctc"})
    evidence = decoder.decode(heard("_B_E_D|_"))
    verifier = olgm.Verifier.shipped_for(evidence)
    assert verifier == olgm.Verifier.default("ctc-lm" if loop else "ctc")
    if loop:
        result = verifier.verify(decoder.decode(heard("_B_E_D|_CAT|_DOG_")))
        bed, cat, dog = (word.confidence for word in words(result))
        assert not result.accepted and min(bed, dog) > 0.9 > 0.5 > cat


@pytest.fixture(scope="module")
def printed(examples):
    clips = [examples / f"clips/{name}.flac" for name in ("lights-on", "order-a-large-pizza")]
    command = list(
        map(str, ["recognize", "--model", "small", "-g", examples / "home.jsgf", *clips])
    )
    return [CliRunner().invoke(main, [*command, form]).stdout for form in ("--ctm", "--json")]


def test_ctm_has_each_words_times_and_confidence(printed):
    ctm, results = printed[0].splitlines(), map(json.loads, printed[1].splitlines())
    assert ctm.pop(2).startswith(";; order-a-large-pizza rejected")
    expected = [word for result in results for word in result["hypotheses"][0]["words"]]
    assert ctm[0].startswith("lights-on 1 ")
    for line, word in zip(ctm, expected, strict=True):
        _, _, start, length, name, confidence = line.split()
        assert name == word["word"]
        numbers = word["start"], word["end"] - word["start"], word["confidence"]
        assert list(map(float, (start, length, confidence))) == pytest.approx(numbers, abs=1e-3)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's scoring toolkit")
def test_sclite_reads_the_ctm(printed, tmp_path):
    (tmp_path / "heard.ctm").write_text(printed[0])
    names = ("lights-on", "order-a-large-pizza")
    lines = [f"{name} 1 voice 0 9 {name.replace('-', ' ')}\n" for name in names]
    (tmp_path / "said.stm").write_text("".join(lines))
    command = ["sctk", "sclite", "-r", "said.stm", "stm", "-h", "heard.ctm", "ctm"]
    summary = subprocess.check_output([*command, "-o", "sum", "stdout"], cwd=tmp_path, text=True)
    totals = next(line for line in summary.splitlines() if "Sum/Avg" in line).split("|")
    assert totals[2].split() == ["2", "6"]
    assert float(totals[4]) > 0.5  # its NCE
