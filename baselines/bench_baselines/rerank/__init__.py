"""LLM-rerank: a language model proposes text, and the brain signal chooses among it."""
