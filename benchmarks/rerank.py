"""One decoding step of LLM-rerank at the paper's settings: 300 beams at each length from 1 to 4.

Baseline: four `generate` calls after a 13-token prefix, then BERT-base in float32 on the 1,200
strings, 100 to a batch. Ours starts each time with empty caches, so it computes the prefix too.
Both include tokenising and leave out loading. To compare results, both choose a continuation for
each of 16 wanted vectors, which costs next to nothing beside the candidates.

With CUDA there is also a row for a model of Llama-2-7B's shape, with random bfloat16 weights.
"""

import copy
from collections.abc import Iterator
from functools import partial

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from bench import Context
from bench_baselines.language.model import LanguageModel
from bench_baselines.rerank.decoder import Decoder
from benchmarks.comparison import Comparison

GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
OPEN_LLAMA_TOKENIZER = "HuggingFaceTB/SmolLM2-135M"
BEAM, LENGTHS = 300, (1, 2, 3, 4)
REPEATS = 2 if torch.cuda.is_available() else 1  # A GPU spends its first call on loading kernels.
PREFIX = "After the long winter, the people of the small town decided to"
ENDINGS = (
    *("build", "leave", "plant trees", "sell their land", "hold a festival", "go north"),
    *("repair the bridge", "wait", "open a school", "ask for help", "stay home", "fight back"),
    *("move on", "elect a mayor", "celebrate", "take the train"),
)


class Stock:
    """The step as transformers alone gives it. The tests hold our decoder to it as well."""

    def __init__(self, network, tokenizer, encoder, suppressed):
        self.network, self.tokenizer, self.suppressed = network.eval(), tokenizer, suppressed
        self.bert = AutoModel.from_pretrained(encoder, dtype=torch.float32).to(network.device)
        self.pieces = AutoTokenizer.from_pretrained(encoder)

    def candidates(self, prefix, beam, lengths):
        ids = torch.tensor([(self.tokenizer.bos_token_id, *prefix)], device=self.network.device)
        generate = partial(
            self.network.generate,
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            num_beams=beam,
            num_return_sequences=beam,
            suppress_tokens=self.suppressed,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        found = [generate(max_new_tokens=length)[:, ids.shape[1] :] for length in lengths]
        return [tuple(ending) for endings in found for ending in endings.tolist()]

    @torch.no_grad()
    def vectors(self, texts):
        vectors = []
        for first in range(0, len(texts), 100):
            batch = self.pieces(texts[first : first + 100], padding=True, return_tensors="pt")
            states = self.bert(**batch.to(self.bert.device)).last_hidden_state
            vectors.append(states[range(len(states)), batch["attention_mask"].sum(1) - 2])
        return torch.cat(vectors)

    def step(self, prefix, wanted, beam, lengths):
        endings = self.candidates(prefix, beam, lengths)
        texts = [self.tokenizer.decode([*prefix, *ending]) for ending in endings]
        winners = (wanted @ normalize(self.vectors(texts)).T).argmax(1)
        return [endings[winner] for winner in winners.tolist()]


def comparisons() -> Iterator[Comparison]:
    network = AutoModelForCausalLM.from_pretrained(GPT2, dtype=torch.float32)
    yield from rows(
        network,
        AutoTokenizer.from_pretrained(GPT2),
        [
            ("Rerank step, GPT-2 + BERT-base", BERT, "auto", "10x"),
            ("The same at equal precision", BERT, "float32", ""),
            ("The same with encoder=llm", "llm", "auto", "50x"),
            ("The same with encoder=llm at equal precision", "llm", "float32", ""),
        ],
    )
    if torch.cuda.is_available():
        with torch.device("cuda"):  # The configuration's defaults are the 7B model's sizes.
            network = AutoModelForCausalLM.from_config(LlamaConfig(), dtype=torch.bfloat16)
        job = f"Rerank step, Llama-2-7B's shape + BERT-base, {torch.cuda.get_device_name()}"
        tokenizer = AutoTokenizer.from_pretrained(OPEN_LLAMA_TOKENIZER)
        yield from rows(network, tokenizer, [(job, BERT, "bfloat16", "40 ms on an H100")])


def rows(network, tokenizer, variants):
    prefix = tuple(tokenizer.encode(PREFIX, add_special_tokens=False))
    prefix = tuple(token % network.config.vocab_size for token in prefix)
    baseline = None
    for job, encoder, precision, target in variants:
        decoders = cold_decoders(network, tokenizer, encoder, precision)
        if baseline is None:
            stock = Stock(network, tokenizer, BERT, decoders[0].language_model.unwritten_tokens)
            wanted = stock.vectors([f"{PREFIX} {ending}" for ending in ENDINGS])
            baseline = partial(stock.step, prefix, wanted, BEAM, LENGTHS)
        ours = partial(step_once, decoders, prefix, wanted)
        agreement = None if encoder == "llm" else same_choices
        yield Comparison(job, ours, baseline, target, agreement, REPEATS)


def cold_decoders(network, tokenizer, encoder, precision):
    """One for each timed call: the weights are loaded and shared, and the caches are empty."""
    device = str(network.device)
    settings = {"beam": BEAM, "lengths": LENGTHS, "left_context": True, "precision": precision}
    decoders = [
        Decoder(llm="", encoder=encoder, context=Context(device=device), **settings)
        for _ in range(REPEATS)
    ]
    model = LanguageModel(copy.deepcopy(network), tokenizer, device, decoders[0].dtype)
    for decoder in decoders:
        decoder.language_model = model
        decoder.text_encoder = (decoder if encoder == "llm" else decoders[0]).text_encoder
        assert decoder.tree.top_k == BEAM
    return decoders


def step_once(decoders, prefix, wanted):
    return decoders.pop().nearest([prefix] * len(wanted), wanted)


def same_choices(ours, theirs):
    same = sum(one == other for one, other in zip(ours, theirs, strict=True))
    return f"{same} of {len(theirs)} choices equal"
