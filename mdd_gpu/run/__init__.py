"""Builds a generated project and runs it, on a GPU or on the emulator."""
