"""OpenCL 1.2."""
