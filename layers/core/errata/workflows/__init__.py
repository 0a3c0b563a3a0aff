"""What spans features: asking, voting, indexing and migrating."""
