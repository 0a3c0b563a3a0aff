"""Import and export of corrections, and backup and restore of the whole store."""
