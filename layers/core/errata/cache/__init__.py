"""The model's answers, kept and steered by votes."""
