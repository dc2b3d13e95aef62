"""Decoders that feed the signal to a pretrained BART."""
