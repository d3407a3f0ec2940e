"""Renaming reaches the uses of constants, and the conditions at the ends of loops."""

import pytest

from mdd_gpu import Model
from mdd_gpu.ui.diagram.statements import statement_of
from mdd_gpu.ui.editing.renaming import rename
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction

TEXT = """
const {size} = 4;
const twice = 2 * {size};
map fill(out x: float32[{size}], by: int64 = {size}) {{ x = {size} * by; }}
map other(inout x: float32, size: int64 = {size}) {{ x += size; }}
routine main(out x: float32[{size}], out y: float32 = {dx} + {size}, n: int64 = {size}) {{
    const {dx} = 1.0 / n / {size};
    repeat {{ fill(x); task look(inout y) {{ *y += {dx}; }} }} until y > {dx};
}}
routine hiding(out x: float32[size] = size) {{ const size = {size} + 1; other(x, size); }}
"""


def test_renaming():
    model = Model.parse(TEXT.format(size="size", dx="dx"))
    assert model.check() == []
    application = model.application
    edit = Transaction(application, {})
    rename(edit, application.constants[0], "width")
    rename(edit, application.routines[0].constants[0], "h")
    assert model.text() == Model.parse(TEXT.format(size="width", dx="h")).text()
    assert statement_of(application.routines[0].steps[0]) == "repeat until y > h"
    with pytest.raises(RefusedError):
        rename(edit, application.constants[0], "twice")
    with pytest.raises(RefusedError):
        rename(edit, application.routines[0].constants[0], "n")
