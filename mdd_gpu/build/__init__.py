"""Compiles a generated project, or hand-written CUDA, for a GPU, the emulator or the CPU."""
