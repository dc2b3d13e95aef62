"""Neural networks that classify epochs."""
