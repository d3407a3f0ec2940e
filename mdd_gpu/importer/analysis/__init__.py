"""What a loop's body reads and writes, and which of its iterations depend on each other."""
