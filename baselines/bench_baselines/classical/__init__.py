"""Classifiers on fixed features of epochs."""
