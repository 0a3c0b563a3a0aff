"""The way of a question: correction, else cache, else model."""
