"""Numerical routines that know nothing of robots."""
