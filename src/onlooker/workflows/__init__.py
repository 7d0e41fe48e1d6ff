"""Whole jobs made of the models, worlds and reports."""
