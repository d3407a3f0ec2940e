"""Reads C, C++, CUDA and OpenCL C. No other package calls libclang.

`translation` parses a file into the tree of `syntax`, whose types are those of `types`. `units` wraps a
model's bodies for that, and `edits` changes their tokens. `library` and `reserved` know the built-in names.
"""
