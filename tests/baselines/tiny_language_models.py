"""Writes tiny language models with random weights and real tokenizers."""

import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    BertConfig,
    BertModel,
    BertTokenizer,
    PreTrainedTokenizerFast,
)

WORDS = ("the", "a", "red", "old", "cat", "dog", "bird", "saw", "ate", "fish", "ran", "home")
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 128,
    "initializer_range": 0.3,  # Large enough that context matters and near-ties are rare.
}


def write_causal_model(folder, family="gpt2"):
    """GPT-2 gets byte-level tokens; the others, SentencePiece-style ones and grouped queries."""
    backend = Tokenizer(models.BPE())
    if family == "gpt2":
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        shape = {}
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        backend.decoder = decoders.Metaspace()
        shape = {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 48}
    trainer = trainers.BpeTrainer(
        vocab_size=200, special_tokens=["<s>", "</s>"], show_progress=False
    )
    corpus = [" ".join(WORDS), " ".join(reversed(WORDS)), *string.ascii_letters, *".,'\n"]
    backend.train_from_iterator(corpus, trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1, **SIZES, **shape
    )
    return _write(folder, lambda: AutoModelForCausalLM.from_config(config), tokenizer)


def write_bert(folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,'", *WORDS[2:], "the"]
    pieces += [mark + letter for mark in ("", "##") for letter in string.ascii_lowercase]
    tokenizer = BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)})
    sizes = SIZES | {"initializer_range": 0.1, "intermediate_size": 48}

    def build():
        network = BertModel(BertConfig(vocab_size=len(pieces), **sizes))
        network.embeddings.word_embeddings.weight.normal_()  # Else all words come out alike.
        return network

    return _write(folder, build, tokenizer)


def _write(folder, build, tokenizer):
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = build()
        for name, parameter in network.named_parameters():
            if name.endswith("bias"):  # They start at zero, which would hide a forgotten one.
                parameter.normal_(std=0.1)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
