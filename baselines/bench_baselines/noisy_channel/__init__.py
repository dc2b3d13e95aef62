"""A Bayesian decoder: a prior over words, and a likelihood of the signal given them."""
