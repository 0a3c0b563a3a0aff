"""Pure functions of text: normalising, and finding the question in a message."""
