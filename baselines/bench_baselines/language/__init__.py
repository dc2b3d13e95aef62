"""Causal language models, run over a tree of token prefixes that share one cache."""
