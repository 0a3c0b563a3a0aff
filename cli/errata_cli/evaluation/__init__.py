"""Measures the matcher on labelled sets of questions."""
