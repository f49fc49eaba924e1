"""Finding the rule that a name stands for, in its own file or an imported one."""

import os
import re
from pathlib import Path

from olgm.errors import OlgmError
from olgm.grammar import answers
from olgm.grammar.expansions import (
    GARBAGE,
    Alternatives,
    Expansion,
    Module,
    Reference,
    Repeated,
    Rule,
    Series,
    Tagged,
)
from olgm.grammar.formats import read_file
from olgm.grammar.jsgf import read_module

MAX_DEPTH = 200  # of brackets and rule references, one inside another
SUFFIXES = (".jsgf", ".gram", ".jsg")
_GARBAGE = Rule("GARBAGE", 0, False, GARBAGE)  # for a grammar that has no rule of that name


class Linker:
    """Imports are sought in `folder`. `files` keeps those that were read."""

    def __init__(self, root: Module, folder: Path | None, files: dict[Path, Module]) -> None:
        self._root, self._folder, self._files = root, folder, files
        self._modules = {root.name: root}
        self._imported: dict[Module, dict[str, dict[Rule, Module]]] = {}
        self._sizes: dict[Rule, int] = {}
        self._imports(root)

    def size(self, item: Expansion, module: Module, depth: int) -> int:
        """Roughly how many states `item` becomes."""
        check_depth(module, depth)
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
            raise mistake(module, reference, f"is imported twice; write {choices}")
        if reference.name == _GARBAGE.name:
            return _GARBAGE, module
        if not grammar or name == "*":
            raise mistake(
                module, reference, "is not defined; define it, import it or pass it in lists"
            )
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
        if grammar == answers.NAME:
            self._modules[grammar] = answers.module()
        elif grammar not in self._modules or not grammar:
            path = self._find(grammar, reference, module)
            if path not in self._files:
                self._files[path] = read_module(read_file(path), str(path))
            self._modules[grammar] = self._files[path]
        home = self._modules[grammar]
        if name == "*":
            return [rule for rule in home.rules.values() if rule.public], home
        if grammar == answers.NAME and name not in home.rules:
            advice = "name one like yes_no, digits_4, phone_7_to_10 or letters"
            limit = f"within the limit of {answers.MAX_LENGTH} characters"
            raise mistake(module, reference, f"is not a ready-made answer; {advice}, {limit}")
        if name not in home.rules or not home.rules[name].public:
            raise mistake(module, reference, f"is not a public rule of {home.source}; make it one")
        return [home.rules[name]], home

    def _find(self, grammar: str, reference: Reference, module: Module) -> Path:
        # Only dotted names pass, so an import cannot climb out of the folder.
        if len(grammar) > 200 or not re.fullmatch(r"[\w$-]+(\.[\w$-]+)*", grammar):
            raise mistake(module, reference, "names no grammar; write <grammar.rule>")
        if self._folder is None:
            raise mistake(module, reference, "is in another file; use Grammar.load to import")
        stems = [grammar.replace(".", "/"), grammar, grammar.rpartition(".")[2]]
        paths = [self._folder / (stem + suffix) for stem in stems for suffix in SUFFIXES]
        package = self._root.name.rpartition(".")[0] + "."
        below = grammar.removeprefix(package).replace(".", "/")
        for path in paths + [self._folder / (below + suffix) for suffix in SUFFIXES]:
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
                return path
        raise mistake(module, reference, f"cannot be imported; put its grammar in {paths[0]}")


def _names(module: Module) -> tuple[str, str]:
    """A grammar's name with and without its package."""
    return module.name, module.name.rpartition(".")[2]


def check_depth(module: Module, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise OlgmError(
            f"{module.source}: brackets and rules nest deeper than the limit of {MAX_DEPTH}; "
            "flatten them"
        )


def mistake(module: Module, reference: Reference, problem: str) -> OlgmError:
    return OlgmError(f"{module.source}, line {reference.line}: <{reference.name}> {problem}")
