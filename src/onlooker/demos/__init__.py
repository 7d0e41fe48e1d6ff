"""Demos: simulate, learn, act, and write a report."""
