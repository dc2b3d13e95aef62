"""The settings that the three models of the family share, so that they decode alike."""

from typing import Annotated, Any

from pydantic import Field

from bench import Form

Beam = Annotated[int, Field(ge=1, le=2000)]
Lengths = Annotated[tuple[Annotated[int, Field(ge=1, le=16)], ...], Field(min_length=1)]

FORMS = (Form.WORDS, Form.REGIONS, Form.VOLUMES)

LLM = "openai-community/gpt2"
ENCODER = "google-bert/bert-base-uncased"
BEAM = 24
LENGTHS = (1, 2, 3, 4)

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"llm": "meta-llama/Llama-2-7b-hf", "encoder": ENCODER, "beam": 300},
    "small": {
        "llm": "distilbert/distilgpt2",
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "beam": 16,
        "lengths": (1,),
    },
}
