"""Recordings as tables for learning: frames on one timeline, validated observations, and what actions mean."""
