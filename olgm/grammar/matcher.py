"""What a sentence of the templates means: hassil is asked as Home Assistant asks it."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace

from hassil import Intents, RecognizeResult, TextSlotList, recognize_best
from hassil.intents import IntentData, SlotList

from olgm.core.evidence import Meaning
from olgm.grammar.lists import Items, slot_text
from olgm.grammar.templates import Document

EDGE = "\n"  # a token between a sentence and the skip words on each side of it
SATELLITE_KEY = "area"  # the only context that Home Assistant adds
CUSTOM = "hass_custom_sentence"  # in a block's metadata: it beats those without
TRIGGER = "sentence_trigger"  # in a block's metadata: Home Assistant skips no words for it

_SOMEWHERE = object()
_LOCK = threading.Lock()  # hassil builds its indexes on first use


class Matcher:
    def __init__(self, document: Document, lists: Items) -> None:
        self._recipe = document, lists
        used = {slot.list_name for each in document.sentences for slot in each.slots}
        self._lists: dict[str, SlotList] = {
            name: TextSlotList.from_tuples(
                [(text, value, dict(context)) for text, value, context in lists.get(name, ())],
                allow_template=False,
            )
            for name in used
            if name in lists or not (name in document.intents.slot_lists or ".." in name)
        }
        self._intents = _without_local(document.intents, lists)
        self._areas = [_SOMEWHERE, *_named_areas(document)]

    def __reduce__(self) -> tuple[object, ...]:
        return Matcher, self._recipe

    def __call__(self, marked: str) -> Meaning:
        """Skip words stay in the text, unless Home Assistant would then not understand it."""
        whole, bare = " ".join(marked.split()), marked.split(EDGE)[1].strip()
        if whole != bare and (found := self._best(bare)) and _is_trigger(found):
            return _meaning(bare, found)
        for text in dict.fromkeys([whole, bare]):
            if found := self._best(text):
                return _meaning(text, found)
        return Meaning(whole, {})

    def _best(self, text: str) -> RecognizeResult | None:
        with _LOCK:
            results = (
                recognize_best(
                    text,
                    self._intents,
                    self._lists,
                    intent_context={SATELLITE_KEY: area},
                    best_metadata_key=CUSTOM,
                    best_slot_name="name",
                )
                for area in self._areas
            )
            return next(filter(None, results), None)


def _is_trigger(found: RecognizeResult) -> bool:
    return TRIGGER in (found.intent_metadata or {})


def _meaning(text: str, found: RecognizeResult) -> Meaning:
    values: dict[str, list[str]] = {}
    for entity in found.entities_list:
        if entity.value is not _SOMEWHERE:
            values.setdefault(str(entity.name), []).append(slot_text(entity.value).strip())
    slots = {name: ", ".join(each) for name, each in values.items()}
    return Meaning(text, slots, str(found.intent.name))


def _named_areas(document: Document) -> Iterator[object]:
    """The areas to which some sentences are confined."""
    for block in (block for each in document.intents.intents.values() for block in each.data):
        wanted = block.requires_context.get(SATELLITE_KEY)
        if wanted := wanted.get("value") if isinstance(wanted, Mapping) else wanted:
            yield wanted[0] if isinstance(wanted, list) else wanted


def _without_local(intents: Intents, lists: Items) -> Intents:
    """hassil would prefer a block's own list to the caller's."""

    def trimmed(block: IntentData) -> IntentData:
        kept = {name: each for name, each in block.slot_lists.items() if name not in lists}
        return block if len(kept) == len(block.slot_lists) else replace(block, slot_lists=kept)

    blocks = {n: replace(i, data=list(map(trimmed, i.data))) for n, i in intents.intents.items()}
    return replace(intents, intents=blocks)
