"""Text as the input of a BERT model."""

import unicodedata
from typing import Any

import numpy as np

from g2mot_ros.core.arrays import Ints
from g2mot_ros.inference.hub import model_file, require


def is_latin(text: str) -> bool:
    """Whether an English model could read it at all."""
    return all(letter.isascii() or not letter.isalpha() for letter in unicodedata.normalize("NFKD", text))


def load_tokenizer(model: str) -> Any:
    """A model's tokenizer, set neither to pad nor to cut text short."""
    require(f"the model {model}", "grounding", "tokenizers")
    from tokenizers import Tokenizer

    file = model_file(model, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:  # it raises nothing narrower
        raise ValueError(f"cannot load {file} as a tokenizer ({error}); delete or replace it") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def text_inputs(token_ids: list[int]) -> dict[str, Ints]:
    """A batch of one text."""
    ids = np.array([token_ids], np.int64)
    return {"input_ids": ids, "token_type_ids": np.zeros_like(ids), "attention_mask": np.ones_like(ids)}
