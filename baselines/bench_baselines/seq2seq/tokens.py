"""Converts between texts and BART's tokens."""

from collections.abc import Sequence
from typing import Any

from transformers import AutoTokenizer


class Tokens:
    def __init__(self, name: str) -> None:
        # A literal "</s>" in a text is text, not the end of it.
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
        self._known: dict[str, list[int]] = {}

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens. Many people read each text, so it is tokenised only once."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            encoded = self._tokenizer(new, add_special_tokens=False)["input_ids"]
            self._known.update(zip(new, encoded, strict=True))
        return [self._known[text] for text in texts]

    def subwords(self, texts: Sequence[str]) -> list[list[str]]:
        return [self._tokenizer.convert_ids_to_tokens(ids) for ids in self.ids(texts)]

    def text(self, ids: list[int]) -> str:
        return self._tokenizer.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        ).strip()
