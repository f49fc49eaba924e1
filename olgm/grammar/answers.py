"""Ready-made rules for the answers that callers give, in the English ways that they give them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from olgm.errors import OlgmError
from olgm.grammar.expansions import Answer, Module, Rule
from olgm.grammar.language import ENGLISH
from olgm.grammar.text import spoken_words
from olgm.grammar.transducer import Bracket, Joined, Tag, Transducer, Value

NAME = "olgm.answers"
MAX_LENGTH = 20

_YES = (
    "yes, yeah, yep, yup, sure, okay, correct, right, that's right, that's correct, of course, "
    "yes please, yes it is, yes I do, yes that's right, yes that's correct, yes thanks"
)
_NO = (
    "no, nope, nah, wrong, incorrect, that's wrong, that's not right, that's not correct, "
    "not right, not correct, of course not, no thanks, no thank you, no it isn't, no it's not, "
    "no I don't, no that's wrong"
)
# The radio alphabet's word comes first, and only that may stand for the letter by itself.
_SPELLING = (
    "alpha apple adam, bravo boy bob, charlie cat, delta david dog, echo edward elephant, "
    "foxtrot frank fox, golf george girl, hotel henry house, india ida igloo, juliet john jack, "
    "kilo king kite, lima larry lion, mike mary mother, november nancy, oscar orange ocean, "
    "papa peter paul, quebec queen, romeo robert roger, sierra sam sugar, tango tom thomas, "
    "uniform umbrella uncle, victor victory, whiskey william water, x-ray xylophone, "
    "yankee yellow, zulu zebra zoo"
)


class _Step(NamedTuple):
    """Some ways to say the next characters. Steps have names, so that others can follow them."""

    name: str
    ways: Mapping[str, str]  # what is said, and what it stands for
    after: Collection[str] | None = None  # None: at the start, or after any step
    not_after: Collection[str] = ()

    def may_follow(self, last: str) -> bool:
        return last not in self.not_after if self.after is None else last in self.after


@cache
def module() -> Module:
    """The rules, as if they were a file."""
    answers = {"yes_no": Answer("yes_no"), "boolean": Answer("boolean")}
    for kind in ("digits", "phone", "letters"):
        answers[kind] = Answer(kind)
        for most in range(1, MAX_LENGTH + 1):
            answers[f"{kind}_{most}"] = Answer(kind, most, most)
            answers |= {f"{kind}_{n}_to_{most}": Answer(kind, n, most) for n in range(1, most)}
    return Module(NAME, NAME, (), {name: Rule(name, 0, True, a) for name, a in answers.items()})


def write_answer(machine: Transducer, state: int, answer: Answer) -> int:
    """Add `answer` after `state` and return the state after it."""
    if machine.language not in (None, ENGLISH):
        raise OlgmError(
            f"{machine.name}: the ready-made answers are English; write your own rule for "
            f"{answer.kind} in the grammar's language"
        )
    machine.language = ENGLISH
    steps, tag, end = _steps(answer.kind), Tag("", action=Joined(answer.kind)), machine.state()
    # States are shared by how much has been said, or long strings would multiply out.
    reached = {(0, ""): machine.write(state, Bracket(tag, opens=True))}
    doors: dict[tuple[int, int], int] = defaultdict(machine.state)
    pending = [*reached]
    for length, last in pending:
        if length >= answer.least:
            machine.skip(reached[length, last], end)
        for number, step in enumerate(steps):
            if not step.may_follow(last):
                continue
            is_new = (length, number) not in doors
            door = machine.skip(reached[length, last], doors[length, number])
            for said, value in step.ways.items() if is_new else ():
                total = length + len(value)
                if answer.most and total > answer.most:
                    continue
                place = total if answer.most else min(total, answer.least), step.name
                if place not in reached:
                    reached[place] = machine.state()
                    pending.append(place)
                machine.skip(_say(machine, door, said, value), reached[place])
    return machine.write(end, Bracket(tag, opens=False))


def _say(machine: Transducer, state: int, said: str, value: str) -> int:
    for token in (tokens := said.split()):
        state = machine.say(state, token)
    return machine.write(state, Value(value, len(tokens)))


@cache
def _steps(kind: str) -> list[_Step]:
    if kind in ("yes_no", "boolean"):
        yes, no = ("yes", "no") if kind == "yes_no" else ("true", "false")
        ways = dict.fromkeys(_YES.split(", "), yes) | dict.fromkeys(_NO.split(", "), no)
        return [_Step("answer", ways, after=[""])]
    if kind == "letters":
        return [_Step("letter", _letters())]
    zeros, units = dict.fromkeys(("zero", "oh"), "0"), _numbers(range(1, 10))
    others = zeros | _repeats(zeros | units, double=2, triple=3, treble=3)
    if kind == "digits":
        return [_Step("digit", units | others)]
    # Each run of words has one reading: "twenty one" is never 201, nor "six hundred ten" 60010.
    tens, pairs = _numbers(range(20, 100, 10)), _numbers(range(10, 100))
    pairs = {said: value for said, value in pairs.items() if said not in tens}
    ones = {f"hundred and {said}": f"0{value}" for said, value in units.items()}
    return [
        _Step("other", others),
        _Step("number", units, not_after=["tens"]),
        _Step("number", pairs, not_after=["round"]),
        _Step("tens", tens, not_after=["round"]),
        _Step("round", {"hundred": "00", "thousand": "000"}, after=["number", "tens"]),
        _Step("other", ones | _hundreds(pairs), after=["number"]),
        _Step("tens", _hundreds(tens), after=["number"]),
    ]


def _numbers(numbers: range) -> dict[str, str]:
    return {" ".join(spoken_words(numeral)): numeral for numeral in map(str, numbers)}


def _hundreds(ways: Mapping[str, str]) -> dict[str, str]:
    return {f"{word} {said}": ways[said] for word in ("hundred", "hundred and") for said in ways}


def _repeats(ways: Mapping[str, str], **counts: int) -> dict[str, str]:
    return {f"{word} {said}": ways[said] * n for word, n in counts.items() for said in ways}


def _letters() -> dict[str, str]:
    words = {each[0]: each.split() for each in _SPELLING.split(", ")}
    names = {letter: letter.upper() for letter in words} | {"zed": "Z"}
    ways = names | {each[0]: letter.upper() for letter, each in words.items()}
    for name, letter in names.items():
        for link in ("as in", "for"):
            ways |= {f"{name} {link} {word}": letter for word in words[letter.lower()]}
    return ways | _repeats(names, double=2) | {"double u": "W"}
