"""Works out which elements a body reads and writes, without running it.

    scenes.py     what a body finds in scope at one step: its threads, arrays and arguments, as terms
    execution.py  goes through the body once, and lists its accesses
    faults.py     the accesses that are sure to leave an array or to collide
    coverage.py   whether an out port is sure to be written in full
    rules.py      the diagnostics, and the steps that have to keep a buffer's old values

What is not understood leads to no fault and to no proof.
"""

from mdd_gpu.checks.accesses.rules import check_accesses

__all__ = ["check_accesses"]
