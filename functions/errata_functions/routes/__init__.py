"""The routes. Each parses, calls a feature and shapes the reply."""
