"""Checks and runs happen in other processes, where they can neither stall nor crash the editor."""
