"""Reading the XML form of the Speech Recognition Grammar Specification 1.0 into rules."""

import math
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from olgm.errors import OlgmError
from olgm.grammar import answers
from olgm.grammar.expansions import (
    GARBAGE,
    NULL,
    VOID,
    Expansion,
    Module,
    Reference,
    Repeated,
    Rule,
    Series,
    Tagged,
    optional,
    weighted,
)
from olgm.grammar.language import declared_language
from olgm.grammar.linker import MAX_DEPTH
from olgm.grammar.scripts import read_script
from olgm.grammar.semantics import LATEST, Assignment, Read, Script
from olgm.grammar.transducer import MAX_STATES, Tag, too_large

MAX_REPEATS = 50

_UNHEARD = ("example", "meta", "metadata", "lexicon")
_NAMESPACE = "http://www.w3.org/2001/06/grammar"
_LANGUAGE = "http://www.w3.org/XML/1998/namespace lang"
_LIKE_A_SCRIPT = re.compile(r"[=;({]|\+\+|--|\b(out|rules|meta)\s*[.\[]|\$[$.a-zA-Z]")
# VoiceXML's addresses for the grammars that a platform provides.
_BUILTIN = re.compile(
    r"builtin:(grammar/)?(?P<kind>\w+)"
    r"(\?length=(?P<length>\d+)|\?(minlength=(?P<least>\d+))?[;&]?(maxlength=(?P<most>\d+))?)?"
)


@dataclass
class _Element:
    namespace: str
    name: str
    attributes: dict[str, str]
    line: int
    content: list["_Element | str"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(part for part in self.content if isinstance(part, str)).strip()

    @property
    def children(self) -> list["_Element"]:
        return [part for part in self.content if isinstance(part, _Element)]


def read_module(data: bytes, source: str) -> Module:
    """The root rule is what may be said, or with no root every public rule."""
    grammar = _parse(data, source)
    if grammar.name != "grammar":
        raise OlgmError(
            f"{source}: this is {grammar.name[:40]} XML; give an SRGS <grammar> element"
        )
    reader = _Reader(source, grammar.attributes.get("tag-format", ""))
    if grammar.attributes.get("mode") == "dtmf":
        raise reader.mistake(grammar, 'is for key presses; give one with mode="voice"')
    root, rules = grammar.attributes.get("root"), dict[str, Rule]()
    for element in grammar.children:
        if element.name in (*_UNHEARD, "tag"):
            continue
        name = element.attributes.get("id", "")
        if element.name != "rule" or not name or name in rules:
            raise reader.mistake(element, "cannot stand here; write a <rule> with an id of its own")
        public = name == root if root else element.attributes.get("scope") == "public"
        rules[name] = Rule(name, element.line, public, reader.rule(element))
    if not any(rule.public for rule in rules.values()):
        raise reader.mistake(grammar, 'has no rule to start from; name one in root="..."')
    language = declared_language(grammar.attributes.get(_LANGUAGE), source)
    return Module(source, "", (), rules, language, reader.has_tags)


def _parse(data: bytes, source: str) -> _Element:
    """Expat opens no file or address unless it is given a handler for that."""
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text, parser.buffer_size = True, 4 * len(data) + 1
    stack = [_Element("", "", {}, 0)]

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_DEPTH + 2:  # the grammar and the rule are no brackets
            raise OlgmError(f"{source}: elements nest past the limit of {MAX_DEPTH}; flatten them")
        namespace, _, name = name.rpartition(" ")
        element = _Element(namespace, name, attributes, parser.CurrentLineNumber)
        # A tool's own elements are left out, with all that they hold.
        if len(stack) == 1 or namespace in (stack[1].namespace, _NAMESPACE, ""):
            stack[-1].content.append(element)
        stack.append(element)

    def entity(name: str, *_: object) -> None:
        raise OlgmError(f"{source}: the entity {name[:40]!r} is not expanded; write its text out")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.CharacterDataHandler = lambda data: stack[-1].content.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise OlgmError(f"{source}, line {error.lineno}: {problem}; correct the XML") from None
    except OlgmError:
        raise
    except (LookupError, ValueError):
        raise OlgmError(f"{source}: its encoding is not supported; save it as UTF-8") from None
    return stack[0].children[0]


class _Reader:
    def __init__(self, source: str, tag_format: str) -> None:
        self._source, self._tag_format = source, tag_format
        self.has_tags = False
        self._referred: set[str] = set()  # the rules that the present one refers to
        self._read: dict[str, _Element] = {}  # and those whose values its tags read
        self._size = 0  # elements and words, with repeats written out

    def mistake(self, element: _Element, problem: str) -> OlgmError:
        return OlgmError(f"{self._source}, line {element.line}: <{element.name[:40]}> {problem}")

    def rule(self, element: _Element) -> Expansion:
        self._referred, self._read = {"", LATEST}, {}
        expansion = self._series(element)
        for name, tag in self._read.items():
            if name not in self._referred:
                advice = "correct the name, or add a <ruleref> to that rule"
                raise self.mistake(tag, f"reads {name[:40]}, which its rule never uses; {advice}")
        return expansion

    def _series(self, element: _Element) -> Expansion:
        items: list[Expansion] = []
        for part in element.content:
            if isinstance(part, str):
                items += part.replace('"', " ").split()
            elif part.name == "tag" and part.text:
                # It wraps what comes before it, which lets a rule still end in itself.
                items.append(Tagged(items.pop() if items else NULL, self._tag(part)))
            elif part.name not in (*_UNHEARD, "tag"):
                items.append(self._expansion(part))
        self._size += 1 + len(items)
        return _in_a_row(items)

    def _expansion(self, element: _Element) -> Expansion:
        match element.name:
            case "token":
                return Series(tuple(element.text.split()))
            case "item":
                return self._item(element)
            case "ruleref":
                return self._reference(element)
            case "one-of" if not element.text and {c.name for c in element.children} == {"item"}:
                weights = [self._weight(child) for child in element.children]
                return weighted(weights, [self._item(child) for child in element.children])
            case "one-of":
                raise self.mistake(element, "may hold only items; put each choice in an <item>")
        raise self.mistake(element, "cannot stand here; use item, one-of, ruleref, token or tag")

    def _item(self, element: _Element) -> Expansion:
        before = self._size
        item = self._series(element)
        if "repeat" not in element.attributes:
            return item
        match = re.fullmatch(r"([0-9]{1,9})(-?)([0-9]{0,9})", element.attributes["repeat"].strip())
        least, most = (int(match[1]), int(match[3] or match[1])) if match else (1, 0)
        if not match or not least <= most <= MAX_REPEATS:
            advice = f"write one like 2, 0-3 or 1-, within the limit of {MAX_REPEATS}"
            raise self.mistake(element, f"has a repeat that cannot be used; {advice}")
        self._size += (self._size - before) * max(most - 1, 0)
        if self._size > MAX_STATES:
            raise too_large(self._source)
        rest = [optional(Repeated(item))] if match[2] and not match[3] else []
        for _ in range(most - least):
            rest = [optional(_in_a_row([item, *rest]))]
        return _in_a_row([item] * least + rest)

    def _reference(self, element: _Element) -> Expansion:
        special, uri = element.attributes.get("special"), element.attributes.get("uri", "")
        specials: dict[str, Expansion] = {"NULL": NULL, "VOID": VOID, "GARBAGE": GARBAGE}
        if special in specials:
            return specials[special]
        if special:
            raise self.mistake(
                element, f"{special[:40]} is not special; write NULL, VOID or GARBAGE"
            )
        if builtin := _BUILTIN.fullmatch(uri):
            self._referred.add(builtin["kind"])
            return Reference(f"{answers.NAME}.{_answer_name(builtin)}", element.line)
        if not uri.startswith("#"):
            advice = 'copy the rule into this file and write uri="#name"'
            raise self.mistake(element, f"refers to {uri[:80]!r}, which is never fetched; {advice}")
        self._referred.add(uri[1:])
        return Reference(uri[1:], element.line)

    def _weight(self, element: _Element) -> float:
        text = element.attributes.get("weight", "1").strip()
        if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", text) or float(text) == math.inf:
            raise self.mistake(element, f"has the weight {text[:40]!r}; write one like 2.5")
        return float(text)

    def _tag(self, element: _Element) -> Tag:
        """Where no format is declared, a tag is a literal unless it looks like a script."""
        text, is_declared = element.text, self._tag_format.startswith("semantics")
        if "literals" in self._tag_format or not (is_declared or _LIKE_A_SCRIPT.search(text)):
            assignments: tuple[Assignment, ...] | None = (Assignment((), (text,)),)
        else:
            assignments = read_script(text)
        if assignments is None:
            raise self.mistake(
                element,
                f"holds the script {text[:40]!r}, which is never run; only assign, as in "
                'out="sales" or out.to=rules.city+"!", or for plain text declare '
                'tag-format="semantics/1.0-literals"',
            )
        terms = (term for assignment in assignments for term in assignment.terms)
        self._read |= {term.rule: element for term in terms if isinstance(term, Read)}
        self.has_tags = True
        return Tag("", "", Script(assignments, f"{self._source}, line {element.line}"))


def _in_a_row(items: list[Expansion]) -> Expansion:
    return items[0] if len(items) == 1 else Series(tuple(items))


def _answer_name(builtin: re.Match[str]) -> str:
    kind, length, least, most = builtin.group("kind", "length", "least", "most")
    if not (length or least or most):
        return kind
    least, most = length or least or "1", length or most or str(answers.MAX_LENGTH)
    return f"{kind}_{most}" if least == most else f"{kind}_{least}_to_{most}"
