"""Makes the kernels, routines and calls for the nests that were recognised."""
