"""Plain types: what is stored, and what is asked and answered."""
