"""The C, C++, Cython and Python routes, built against the installed package."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import olgm
from examples.speech import prepare
from olgm.cli import main
from olgm.core.discriminant import Hidden
from olgm.features import word_margins
from olgm.hosts.export import c_header

JUDGE = """
#include "mine.h"
int judge(const float *scores, int frames, int ranks, const double *totals, int count, double *p) {
    olgm_tracker tracker;
    olgm_init(&tracker, ranks, log(10.0));
    for (int t = 0; t < frames; t++) olgm_update(&tracker, scores + 9 * t, NULL, 9);
    return mine_accepts(&tracker, totals, count, p);
}
"""


def test_the_example_hosts_agree(examples, tmp_path):
    environment = os.environ | {"PYTHON": sys.executable}
    subprocess.run(["sh", examples / "embedding/run.sh", tmp_path], env=environment, check=True)

    def verdicts(host):
        lines = [line.rsplit(" ", 1) for line in (tmp_path / host).read_text().splitlines()]
        return [verdict for verdict, _ in lines], [float(confidence) for _, confidence in lines]

    expected, confidences = verdicts("python.txt")
    accepted = [line for line in expected if "word" in line]
    assert sum("valid" in line for line in accepted) >= 7
    assert sum("other" in line for line in accepted) <= 3
    for host in ("c.txt", "cpp.txt", "cython.txt"):
        assert verdicts(host) == (expected, pytest.approx(confidences, abs=1e-4))


def test_an_exported_network_gives_pythons_verdicts(tmp_path):
    random = np.random.default_rng(0)
    verifier = olgm.Verifier(
        features=["h3", "d1", "d4", "h2"],
        weights=random.normal(size=4).tolist(),
        hidden=Hidden(random.normal(size=(3, 4)).tolist(), [0.5, -1, 0], [1, -2, 0.5]),
        threshold=-0.5,
        slope=0.7,
        intercept=-0.2,
        settings={"ranks": 5, "nbest": 4},
        notes={"source": "*/ not C /*"},
    )
    verifier.save(tmp_path / "v.json")
    arguments = [str(tmp_path / "v.json"), "--name", "mine", "-o", str(tmp_path / "mine.h")]
    assert CliRunner().invoke(main, ["export", *arguments]).exit_code == 0
    (tmp_path / "judge.c").write_text(JUDGE)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC", "-lm"]
    command = ["cc", "-I", olgm.get_include(), "judge.c", "-o", "judge.so", *flags]
    subprocess.run(command, cwd=tmp_path, check=True)
    judge = ctypes.CDLL(str(tmp_path / "judge.so")).judge

    outcomes, confidence = [], ctypes.c_double()
    for _ in range(200):
        scores = random.normal(size=(random.integers(8), 9)).astype(np.float32)
        totals = -np.sort(random.normal(0, 5, random.integers(7)))
        tracker = olgm.GarbageTracker(5, nbest=4, scale=np.log(10))
        tracker.update(scores)
        result = verifier.verify(tracker.evidence(totals))
        rest = totals.ctypes, len(totals), ctypes.byref(confidence)
        assert judge(scores.ctypes, len(scores), 5, *rest) == result.accepted
        assert confidence.value == pytest.approx(result.confidence, abs=1e-5)
        assert not judge(scores.ctypes, len(scores), 6, *rest)
        outcomes.append(result.accepted)
    assert 20 < sum(outcomes) < 180


def compiled(tmp_path, verifier, source, compiler="cc"):
    (tmp_path / "verifier.h").write_text(c_header(verifier))
    (tmp_path / "main.c").write_text(source)
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-I", olgm.get_include()]
    subprocess.run([compiler, *flags, "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    return tmp_path / "main"


def test_a_verifier_on_the_users_own_columns_runs_in_c(tmp_path):
    names = ["loudness", '"}; */ é ??/\n']
    verifier = olgm.Verifier(features=names, weights=[2.0, -1.0], threshold=0.5, slope=0.3)
    source = """#include <stdio.h>
        #include "verifier.h"
        int main(void) {
            double x[] = {1, 1.75}, p;
            int accepted = verifier_decide(x, &p);
            return printf("%d|%f|%s", accepted, p, verifier_feature(1)) < 0;
        }"""
    output = subprocess.check_output(compiled(tmp_path, verifier, source)).decode()
    assert output == f"1|{1 / (1 + np.exp(0.3 * 0.25)):f}|{names[1]}"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_header_takes_no_name_of_the_hosts_and_gives_no_warning(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    header = re.sub(r"/\*.*?\*/", "", Path(olgm.get_include(), "olgm.h").read_text(), flags=re.S)
    capitals = set(re.findall(r"\b[A-Z][A-Z_0-9]+\b", header))
    standard = {"FLT_MAX", "GCC", "INFINITY", "NAN", "NULL"}
    assert all(name.startswith("OLGM_") for name in capitals - standard)
    source = """#include <stdio.h>
        #include "verifier.h"
        int main(void) {
            olgm_tracker tracker;
            float row[48];
            olgm_init(&tracker, 20, 1);
            while (fread(row, sizeof row, 1, stdin)) olgm_update(&tracker, row, NULL, 48);
            olgm_run run = olgm_span(&tracker, 0, 1, 0, 2, 0.0);
            olgm_word word = {NULL, 1, INFINITY, 0, 0};
            return verifier_accepts_path(&tracker, &run, 1, &word, 1, NULL);
        }"""
    program = compiled(tmp_path, olgm.Verifier.default(), source, compiler)
    # No frames were kept, so the path cannot be judged, and is rejected.
    assert subprocess.run(program, input=bytes(4 * 48 * 2)).returncode == 0


def test_the_c_decoder_on_speech_agrees_with_python(examples, tmp_path):
    command = ["sh", examples / "speech/run.sh", tmp_path]
    output = subprocess.check_output(
        command, env=os.environ | {"PYTHON": sys.executable}, text=True
    )
    rows = [line.split("\t") for line in output.splitlines()]
    assert [row[2] == "accepted" for row in rows] == [False, True, True, False, True, True]

    # The same decoder with a verifier that knows words, as one from `olgm fit` does.
    shipped = olgm.Verifier.default("ctc").fallback
    features = [*shipped.features, "heard: door", "heard: lock", "heard: the", "heard: front"]
    verifier = replace(shipped, features=features, weights=[*shipped.weights, 1, 2, 3, 4])
    program = compiled(tmp_path, verifier, (examples / "speech/decoder.c").read_text())
    recognizer = olgm.Recognizer(examples / "home.jsgf", padding=False)
    decoder = recognizer.compiled.decoder
    facts = {word: rest for word, *rest in prepare.word_rows(recognizer.grammar.network)}
    for scores in tmp_path.glob("*.f32"):
        line = subprocess.check_output([program, tmp_path / "graph.txt", scores], text=True)
        evidence = decoder.decode(np.fromfile(scores, "f4").reshape(-1, decoder.columns))
        # Here the margins come from the N best, and there from searching again.
        own = [facts[word.word] for word in evidence.hypotheses[0].words]
        leads = word_margins(replace(evidence, synonyms=[]))
        result = verifier.verify(
            replace(
                evidence, contests=[], opposed=[], choices=[choices for choices, _ in own],
                margins=np.where([filler for _, filler in own], np.inf, leads).tolist(),
            )
        )  # fmt: skip
        _, words, verdict, confidence, each = line.split("\t")
        assert (verdict == "accepted") == result.accepted
        if result.accepted:  # a poor path has many equals
            heard = result.hypotheses[0].words
            assert words.split() == [word.word for word in heard]
            assert float(confidence) == pytest.approx(result.confidence, rel=1e-3)
            expected = [1 - word.confidence for word in heard]
            assert 1 - np.array(each.split(), float) == pytest.approx(expected, rel=0.02, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [("ctc", [], "ctc 0.02"), ("small", ["--false-accept", "4%"], "olgm-en-2-small 0.04")],
)
def test_a_header_records_its_model_and_rate(tmp_path, name, options, expected):
    header = CliRunner().invoke(main, ["export", name, *options]).stdout
    source = """#include <stdio.h>
        int main(void) { printf("%s %g", VERIFIER_MODEL, VERIFIER_FALSE_ACCEPT); }"""
    command = ["cc", "-I", olgm.get_include(), "-xc", "-", "-o", tmp_path / "main"]
    subprocess.run(command, input=header + source, text=True, check=True)
    assert subprocess.check_output(tmp_path / "main", text=True) == expected


@pytest.mark.parametrize("name", ["generic", "ctc", "neural", "sphinx", "nvidia/parakeet-ctc-0.6b"])
def test_each_shipped_verifier_is_exported_by_name(name):
    plain, full = (
        CliRunner().invoke(main, ["export", name, *more]) for more in ([], ["--neighbours"])
    )
    assert "verifier_accepts_path" in plain.stdout and plain.stdout != full.stdout


@pytest.mark.parametrize(
    ("features", "name", "message"),
    [(["d1", "anchor_mean"], "v", "'anchor_mean'"), (["d1"], "v(){}", "C functions"),
     (["d1"], "olgm", "C functions"), (["d500"], "v", "ranks")],
)  # fmt: skip
def test_what_c_cannot_run_is_refused(features, name, message):
    weights, settings = [1.0] * len(features), {"nbest": 15}
    verifier = olgm.Verifier(features=features, weights=weights, threshold=0, settings=settings)
    with pytest.raises(olgm.OlgmError, match=message):
        c_header(verifier, name)
