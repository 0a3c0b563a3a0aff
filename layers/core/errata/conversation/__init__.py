"""Reading a conversation, and writing the prompt that continues it."""
