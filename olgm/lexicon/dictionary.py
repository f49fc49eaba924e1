"""A pronunciation dictionary in the CMU format."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from olgm.files import MEGABYTE, StrPath, read_bytes, unreadable
from olgm.lexicon._index import Index

MAX_BYTES = 64 * MEGABYTE

Phones = tuple[str, ...]

VARIANT = re.compile(r"\(\d+\)$")  # as in "read(2)"


class Dictionary:
    """Lines of a word and its phones, in any order."""

    def __init__(self, data: bytes) -> None:
        self.is_ascii = data.isascii()
        self.index = Index(data.removeprefix(b"\xef\xbb\xbf"))

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self._lines(word))

    def look_up(self, words: Sequence[str]) -> dict[str, list[Phones]]:
        """The pronunciations of each lower-case word, in the order of the file."""
        return {
            word: [tuple(rest.partition(" #")[0].split()) for rest in self._lines(word)]
            for word in words
        }

    def _lines(self, word: str) -> list[str]:
        if word.isascii():
            return self.index.find(word)
        forms = word, word.upper(), word.title()  # the index folds only ASCII
        return self.index.find(*[form for form in forms if form.lower() == word])


def open_dictionary(path: StrPath) -> Dictionary:
    """The dictionary in a file, which is read again only when it has changed."""
    try:
        status = Path(path).stat()
    except OSError as error:
        raise unreadable(path, error) from error
    return _open(Path(path), (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _open(path: Path, version: object) -> Dictionary:
    return Dictionary(read_bytes(path, MAX_BYTES))
