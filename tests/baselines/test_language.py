import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from bench import BenchError
from bench_baselines.language.model import FAMILIES, LanguageModel
from bench_baselines.language.prefix_tree import PrefixTree
from bench_baselines.language.slots import Slots
from bench_baselines.linear import FrozenLinear
from tests.baselines.tiny_language_models import write_bert, write_causal_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_causal_model(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="module")
def model(folder):
    return LanguageModel.load(folder, "cpu", torch.float32)


def branching_sequences(count, seed=0):
    """Three tokens to choose from, so that many prefixes are shared."""
    rng = np.random.default_rng(seed)
    return [tuple(rng.integers(10, 13, rng.integers(12)).tolist()) for _ in range(count)]


@torch.no_grad()
def one_at_a_time(folder, sequences):
    network = AutoModelForCausalLM.from_pretrained(folder)
    outputs = [network(torch.tensor([(0, *s)]), output_hidden_states=True) for s in sequences]
    states = torch.stack([output.hidden_states[-1][0, -1] for output in outputs])
    return states, torch.stack([output.logits[0, -1] for output in outputs]).log_softmax(-1)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_tree_equals_the_models_own_forward_pass(tmp_path, family):
    folder = write_causal_model(tmp_path, family)
    sequences = branching_sequences(40)
    states, log_probs = one_at_a_time(folder, sequences)
    tree = PrefixTree(LanguageModel.load(folder, "cpu", torch.float32), top_k=5)

    tree.states(sequences[:7])  # The rest then mix new nodes with cached ones.
    assert_close(tree.states(sequences), states)
    assert_close(tree.model.log_probs(tree.states(sequences)), log_probs)
    tokens, best = tree.likeliest(sequences)
    assert tokens.tolist() == log_probs.topk(5).indices.tolist()
    assert_close(best, log_probs.topk(5).values)


def test_a_full_cache_changes_no_answer(folder, model):
    sequences = branching_sequences(300)
    states, log_probs = one_at_a_time(folder, sequences)
    tree = PrefixTree(model, top_k=2, cache_bytes=0)  # The least: 128 nodes, of about 700.
    for _ in range(2):
        assert_close(tree.states(sequences), states)
        assert_close(tree.likeliest(sequences)[1], log_probs.topk(2).values)
    extended = [(*sequence, token) for sequence in sequences for token in (20, 21)]
    assert_close(tree.last_log_probs(extended), log_probs[:, 20:22].flatten())


def test_each_prefix_is_computed_once(model):
    tree, computed = PrefixTree(model), []
    embedding = model.body.get_input_embeddings()
    with embedding.register_forward_pre_hook(lambda _, ids: computed.append(ids[0].numel())):
        tree.states([(5, 6, 7), (5, 6, 8), (5, 6, 7)])
        tree.likeliest([(5, 6), (5, 6, 8, 9)])
        tree.states([(), (5,)])
    assert computed == [5, 1]


def test_suppressed_tokens_are_skipped_without_renormalising(folder, model):
    best = one_at_a_time(folder, [()])[1][0].topk(3)
    tokens, log_probs = PrefixTree(model, 2, best.indices[:1].tolist()).likeliest([()])
    assert tokens[0].tolist() == best.indices[1:].tolist()
    assert_close(log_probs[0], best.values[1:])


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_tokens_round_trip_and_only_specials_and_line_breaks_are_unwritten(tmp_path, family):
    model = LanguageModel.load(write_causal_model(tmp_path, family), "cpu", torch.float32)
    assert model.decode(model.encode(["The cat ran.", ""])) == ["The cat ran.", ""]
    texts = {model.tokenizer.decode([token]) for token in model.unwritten_tokens}
    assert texts == {"<s>", "</s>", "\n"}


def test_bfloat16_stays_close(folder, model):
    sequences = branching_sequences(20)
    reduced = PrefixTree(LanguageModel.load(folder, "cpu", torch.bfloat16)).states(sequences)
    assert reduced.dtype is torch.bfloat16
    exact = PrefixTree(model).states(sequences)
    assert torch.cosine_similarity(reduced.float(), exact).min() > 0.99


def test_no_sequences_give_empty_answers(model):
    tree = PrefixTree(model, top_k=3)
    assert tree.states([]).shape == (0, 32)
    assert tree.likeliest([])[0].shape == (0, 3)
    assert tree.last_log_probs([]).shape == (0,)


def test_a_text_past_the_context_is_refused(model):
    tree = PrefixTree(model)
    assert tree.states([(5,) * 127]).isfinite().all()
    with pytest.raises(BenchError, match=r"128 tokens .* 127"):
        tree.states([(5,) * 128])


def test_another_family_is_refused(tmp_path):
    with pytest.raises(BenchError, match=r"bert model.*gpt2, llama"):
        LanguageModel.load(write_bert(tmp_path), "cpu", torch.float32)


@pytest.mark.parametrize("onednn", [True, False])
def test_frozen_linear_equals_linear_then_gelu(monkeypatch, onednn):
    if not onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(6, 4), torch.randn(6), torch.randn(3, 4)
    expected = torch.nn.functional.gelu(inputs @ weight.T + bias)
    assert_close(FrozenLinear(weight, bias, "gelu")(inputs), expected)


def test_slots_evict_the_keys_used_longest_ago():
    slots = Slots(3)
    for key in "abc":
        slots.touch(slots.find([]))
        slots.claim([key])
    slots.touch(slots.find(["a"]))
    assert slots.claim(["d"]).tolist() == [1]
    assert slots.rows == {"a": 0, "d": 1, "c": 2}
