"""Telling a grammar file's format from its content."""

import re
from pathlib import Path
from typing import Literal

from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, encoding_of, read_text

MAX_BYTES = 4 * MEGABYTE

Format = Literal["jsgf", "templates", "phrases"]

# Each pattern starts a line, and the first that fits wins.
_KNOWN: dict[Format, str] = {
    "jsgf": r"#JSGF|grammar[ \t]+\S+[ \t]*;|(public[ \t]*)?<[^<>\s]+>\s*=",
    "templates": r"""["']?intents["']?[ \t]*:|\{.*"intents"\s*:""",
}
_FOREIGN = {
    "a Sphinx FSG": r"FSG_BEGIN",
    "SRGS in its ABNF form": r"#ABNF",
    "an ARPA language model": r"\\data\\",
    "BNF or GBNF": r"<?[\w-]+>?[ \t]*::=",
    "an HTK or ABNF grammar": r"(public[ \t]+)?\$[a-z]\w*[ \t]*=",
    "a Julius grammar": r"S[ \t]*:[ \t]*NS_B|%[ \t]*NS_B",
    "a Nuance GSL grammar": r";GSL|\.[a-z]\w*[ \t]*[(\[]",
    "a Picovoice Rhino context": r"expressions:",
    "Rasa training data": r"nlu:|##[ \t]*intent:",
    "a Rhasspy sentences.ini": r"\[[\w.-]+\][ \t]*$",
    "an OpenFst graph": r"\A\s*[0-9]+[ \t]+[0-9]+[ \t]+\S[\s\S]*\n[0-9]+([ \t]+[-0-9.]+)?\s*\Z",
    "JSON that holds no intents": r"""\A\s*(\{|\[\s*["{\[])""",
    "XML that is not SRGS": r"\A\s*<\w[^<>]*>[\s\S]*</",
    "YAML that holds no intents": r"[\w-]+:[ \t]*\n[ \t]+(- )?[\w-]+:|---[ \t]*\n[\w-]+:",
    "EBNF or a Lark grammar": r"""[?\w-]+[ \t]*(:|=|<-|->)[ \t]*["'][^\n]*(\||;[ \t]*$)""",
    "a pronunciation dictionary": r"(?-i:\S+(\t[ \t]*| +)([A-Z]{1,2}\d? )*(AH|I[HY])\d? [A-Z]\b)",
}
_FOREIGN_SUFFIXES = {
    **dict.fromkeys((".yaml", ".yml"), "YAML that holds no intents"),
    **{f".{name.lower()}": name for name in ("ABNF", "BNF", "EBNF", "GBNF", "GSL", "INI", "Lark")},
    ".fst": "an OpenFst graph",
    ".voca": "a Julius vocabulary",
}


def read_file(path: StrPath) -> str:
    return read_text(path, MAX_BYTES)


def is_xml(data: bytes) -> bool:
    """XML declares its own encoding, so it is told before the file is decoded."""
    text = data.decode(encoding_of(data), "replace")
    return bool(re.match(r"\s*<(\?xml|!--|!DOCTYPE|(\w+:)?grammar\s)", text, re.I))


def find_format(text: str, path: StrPath) -> Format:
    """Any text could pass for phrases, with its words guessed, so other formats are refused."""
    text = "\n".join(text.splitlines()).replace("\N{NO-BREAK SPACE}", " ")
    if known := next((name for name, sign in _KNOWN.items() if _holds(text, sign)), None):
        return known
    foreign = next((name for name, sign in _FOREIGN.items() if _holds(text, sign)), None)
    if text.strip() and (foreign := foreign or _FOREIGN_SUFFIXES.get(Path(path).suffix.lower())):
        raise OlgmError(
            f"{path}: this looks like {foreign}, which olgm does not read as a grammar; write it "
            "as JSGF, SRGS XML, Home Assistant sentences, or one phrase a line"
        )
    return "phrases"


def _holds(text: str, sign: str) -> bool:
    return bool(re.search(rf"^[ \t]*+(?:{sign})", text, re.I | re.M))
