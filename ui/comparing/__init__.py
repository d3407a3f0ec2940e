"""The visual comparison of the open model with another version of it."""
