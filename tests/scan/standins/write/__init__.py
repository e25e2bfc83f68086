"""From a description to the bytes of its files."""
