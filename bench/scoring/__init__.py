"""Metrics, intervals and the verdict. Nothing here sees a model."""
