"""Keeps arrays on the device across host code.

`touching` tells which host code may use an array, `guards` what has to come back for it, and `stretches`
where the calls for all that go. `runtime/common/resident.cpp` moves the data.
"""
