"""Keeps something for as long as the program uses an object of the bindings, which can't be referred to weakly."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from typing import TypeVar

_Entry = TypeVar("_Entry")


class Retained(dict[int, _Entry]):
    """Entries by the id of an object that each holds. A full collection drops those whose object nothing else holds."""

    def __init__(self, anchor: Callable[[_Entry], object], references: Callable[[_Entry], int]) -> None:
        """`anchor` gives an entry's object, and `references` how many times the entry refers to it."""
        self._anchor, self._references = anchor, references

    def keep(self, key: int, entry: _Entry) -> _Entry:
        """The key's entry, which is this one unless it has another."""
        # Not before it is needed, since Python drops an interrupt that arrives in a callback of the collector's.
        if self._on_collection not in gc.callbacks:
            gc.callbacks.append(self._on_collection)
        return self.setdefault(key, entry)

    def drop_unused(self) -> None:
        for key in list(self):
            # The argument of `getrefcount` is one more reference.
            if (entry := self.get(key)) and sys.getrefcount(self._anchor(entry)) <= self._references(entry) + 1:
                self.pop(key, None)

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        # Before and after, since an entry of one table may be all that holds another's object.
        if info["generation"] == 2:
            self.drop_unused()
