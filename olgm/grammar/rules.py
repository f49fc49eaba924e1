"""Linking JSGF rules across files, and writing them out as a transducer."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from olgm.errors import OlgmError
from olgm.grammar.jsgf import (
    NULL,
    Alternatives,
    Expansion,
    Module,
    Reference,
    Repeated,
    Rule,
    Series,
    Tagged,
    read_module,
)
from olgm.grammar.transducer import END, MAX_STATES, START, Bracket, Tag, Transducer, too_large

MAX_DEPTH = 200  # of brackets and rule references, one inside another
SUFFIXES = (".jsgf", ".gram", ".jsg")


def compile_jsgf(
    text: str, source: str, folder: Path | None, read: Callable[[Path], str]
) -> Transducer:
    """Join the public rules of `text`. Imports are files in `folder`, fetched with `read`."""
    module = read_module(text, source)
    public = [Reference(rule.name, rule.line) for rule in module.rules.values() if rule.public]
    if not public:
        raise OlgmError(f"{source}: no rule is public; put public before those that may be said")
    linker = _Linker(module, folder, read)
    # Measuring first finds mistakes in unused rules too, and refuses a huge grammar at once.
    sizes = {n: linker.size(Reference(n, r.line), module, 0) for n, r in module.rules.items()}
    if sum(sizes[reference.name] for reference in public) > MAX_STATES:
        raise too_large(source)
    writer = _Writer(linker, Transducer(source))
    for reference in public:
        writer.machine.skip(writer.add(reference, module, START, 0, 0), END)
    return writer.machine


class _Linker:
    """Finds the rule that a name stands for."""

    def __init__(self, root: Module, folder: Path | None, read: Callable[[Path], str]) -> None:
        self._root, self._folder, self._read = root, folder, read
        self._modules = {root.name: root}
        self._imported: dict[Module, dict[str, dict[Rule, Module]]] = {}
        self._sizes: dict[Rule, int] = {}
        self._imports(root)

    def size(self, item: Expansion, module: Module, depth: int) -> int:
        """Roughly how many states `item` becomes."""
        _check_depth(module, depth)
        match item:
            case Reference():
                rule, home = self.resolve(item, module)
                if rule not in self._sizes:
                    self._sizes[rule] = 0  # what a recursive reference counts for
                    self._sizes[rule] = self.size(rule.expansion, home, depth + 1)
                return 1 + self._sizes[rule]
            case Series(items):
                return sum(self.size(part, module, depth + 1) for part in items)
            case Alternatives(options):
                return 1 + sum(self.size(option, module, depth + 1) for _, option in options)
            case Repeated(inner) | Tagged(inner):
                return 2 + self.size(inner, module, depth + 1)
        return 1

    def resolve(self, reference: Reference, module: Module) -> tuple[Rule, Module]:
        """The rule and its file. A local rule hides an imported one."""
        grammar, _, name = reference.name.rpartition(".")
        if reference.name in module.rules:
            return module.rules[reference.name], module
        if name in module.rules and grammar in _names(module):
            return module.rules[name], module
        found = self._imports(module).get(reference.name, {})
        if len(found) == 1:
            return next(iter(found.items()))
        if found:
            choices = " or ".join(f"<{home.name}.{name}>" for home in found.values())
            raise _mistake(module, reference, f"is imported twice; write {choices}")
        if not grammar or name == "*":
            raise _mistake(module, reference, "is not defined; define it or import it")
        rules, home = self._public(reference, module)
        return rules[0], home

    def _imports(self, module: Module) -> dict[str, dict[Rule, Module]]:
        if module not in self._imported:
            table = self._imported[module] = {}
            for reference in {each.name: each for each in module.imports}.values():
                rules, home = self._public(reference, module)
                for rule in rules:
                    for name in (rule.name, *(f"{n}.{rule.name}" for n in _names(home))):
                        table.setdefault(name, {})[rule] = home
        return self._imported[module]

    def _public(self, reference: Reference, module: Module) -> tuple[list[Rule], Module]:
        """The public rules that <grammar.rule> or <grammar.*> names."""
        grammar, _, name = reference.name.rpartition(".")
        if grammar not in self._modules or not grammar:
            path = self._find(grammar, reference, module)
            self._modules[grammar] = read_module(self._read(path), str(path))
        home = self._modules[grammar]
        if name == "*":
            return [rule for rule in home.rules.values() if rule.public], home
        if name not in home.rules or not home.rules[name].public:
            raise _mistake(module, reference, f"is not a public rule of {home.source}; make it one")
        return [home.rules[name]], home

    def _find(self, grammar: str, reference: Reference, module: Module) -> Path:
        # Only dotted names pass, so an import cannot climb out of the folder.
        if len(grammar) > 200 or not re.fullmatch(r"[\w$-]+(\.[\w$-]+)*", grammar):
            raise _mistake(module, reference, "names no grammar; write <grammar.rule>")
        if self._folder is None:
            raise _mistake(module, reference, "is in another file; use Grammar.load to import")
        stems = [grammar.replace(".", "/"), grammar, grammar.rpartition(".")[2]]
        paths = [self._folder / (stem + suffix) for stem in stems for suffix in SUFFIXES]
        package = self._root.name.rpartition(".")[0] + "."
        below = grammar.removeprefix(package).replace(".", "/")
        for path in paths + [self._folder / (below + suffix) for suffix in SUFFIXES]:
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
                return path
        raise _mistake(module, reference, f"cannot be imported; put its grammar in {paths[0]}")


class _Writer:
    """Writes each rule out afresh wherever it is used."""

    def __init__(self, linker: _Linker, machine: Transducer) -> None:
        self.machine = machine
        self._linker = linker
        self._open: dict[Rule, tuple[int, int]] = {}  # entry state and `pending` on entry
        self._recursive: set[int] = set()

    def add(self, item: Expansion, module: Module, state: int, depth: int, pending: int) -> int:
        """Add `item` after `state` and return the state after it.

        `pending` counts the enclosing expansions that have more to say after this one.
        """
        machine = self.machine
        if isinstance(item, str):
            return machine.say(state, item)
        _check_depth(module, depth)
        depth += 1
        match item:
            case Reference():
                return self._call(item, module, state, depth, pending)
            case Series(items):
                for count, part in enumerate(items, 1):
                    state = self.add(part, module, state, depth, pending + (count < len(items)))
                return state
            case Alternatives(options):
                end = machine.state()
                for weight, option in options:
                    # Plain text pays its weight last, so that a long list shares one entry.
                    first = 0.0 if _is_text(option) else weight
                    entry = machine.skip(state, machine.state(), first) if first else state
                    after = self.add(option, module, entry, depth, pending)
                    machine.skip(after, end, weight - first)
                return end
            case Repeated(inner):
                entry = machine.skip(state, machine.state())
                end = self.add(inner, module, entry, depth, pending + 1)
                machine.skip(end, entry)
                return machine.skip(end, machine.state())
            case Tagged(inner, tag):
                if tag.value is not None and _is_text(inner):  # where it starts does not matter
                    state, inner = self.add(inner, module, state, depth, pending), NULL
                entry = machine.write(state, Bracket(tag, opens=True))
                end = self.add(inner, module, entry, depth, pending)
                return machine.write(end, Bracket(tag, opens=False))

    def _call(self, call: Reference, module: Module, state: int, depth: int, pending: int) -> int:
        machine = self.machine
        rule, home = self._linker.resolve(call, module)
        if rule in self._open:
            entry, pending_on_entry = self._open[rule]
            if pending > pending_on_entry:
                advice = "refers to itself before its end; move that to the end, or use * or +"
                raise _mistake(module, call, advice)
            machine.skip(state, entry)
            self._recursive.add(entry)
            return machine.state()  # never reached: the rule ends where its last round ends
        door = machine.skip(state, machine.state())
        entry = machine.skip(door, machine.state())
        self._open[rule] = (entry, pending)
        end = self.add(rule.expansion, home, entry, depth, pending)
        del self._open[rule]
        if entry not in self._recursive:
            return end
        scope = Tag("")
        machine.outputs[door] = Bracket(scope, opens=True)
        return machine.write(end, Bracket(scope, opens=False))


def _is_text(item: Expansion) -> bool:
    """Whether `item` is only tokens, tagged or not."""
    if isinstance(item, Tagged):
        return _is_text(item.item)
    return all(map(_is_text, item.items)) if isinstance(item, Series) else isinstance(item, str)


def _names(module: Module) -> tuple[str, str]:
    """A grammar's name with and without its package."""
    return module.name, module.name.rpartition(".")[2]


def _check_depth(module: Module, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise OlgmError(
            f"{module.source}: brackets and rules nest deeper than the limit of {MAX_DEPTH}; "
            "flatten them"
        )


def _mistake(module: Module, reference: Reference, problem: str) -> OlgmError:
    return OlgmError(f"{module.source}, line {reference.line}: <{reference.name}> {problem}")
