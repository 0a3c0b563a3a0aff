"""Up-voted answers, which the model can recall as examples."""
