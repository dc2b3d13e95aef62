"""Writes a BART checkpoint with random weights."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartModel, BartTokenizer

WORDS = "the a cat dog bird fish saw chased found red old small house tree river today"
SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
TINY = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "max_position_embeddings": 128,
    "init_std": 0.1,
}


def write_tiny_bart(folder, **config):
    """Returns the folder as a string. Its tokenizer has `WORDS` whole and spells any other text."""
    folder.mkdir(parents=True, exist_ok=True)
    bpe = ByteLevelBPETokenizer()
    texts = [f"{word} {word}" for word in WORDS.split()]
    bpe.train_from_iterator(texts, 400, 1, show_progress=False, special_tokens=SPECIAL_TOKENS)
    bpe.save_model(str(folder))
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": bpe.get_vocab_size()} | TINY | config
    BartModel(BartConfig(**sizes)).save_pretrained(folder)
    return str(folder)
