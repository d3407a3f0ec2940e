"""Imports CUDA: its kernels as external ones, and its host code as a routine where that can be drawn.

files.py        which files come along, and where
walking.py      goes through the host code as if it ran, and makes the sketch of `sketch.py`
  variables.py    what each variable holds on the way
  operands.py     C++ expressions as the model's
  calls.py        what CUDA's calls add to the sketch
building.py     turns the sketch into a routine, with `tasks.py` for the code that stays C++
kernels.py      an external kernel for a function, or for a launch of it
importing.py    lets the model's checks vet the result, and reports
"""
