"""Embedders, chat models and retrievers."""
