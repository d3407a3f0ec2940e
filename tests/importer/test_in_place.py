"""Calls whose input is the very array that the loop writes."""

import pytest

from support.importing import Ported
from support.tools import slow

# Each body, and whether its kernel may run for such a call.
BODIES = {
    "to[i] = 2 * from[i] + 1;": True,
    "{ long old = from[i]; to[i] = 3; to[i] += old; }": True,
    "if (from[i] % 2) to[i] = from[i] / 2; else to[i] = 3 * from[i];": True,
    "to[i - 3] += from[i - 3];": True,
    "for (int j = 0; j < 3; j++) to[3 * i + j] = from[3 * i + j] + j;": True,
    "for (int j = 0; j < 3; j++) out[i][j] = in[i][j] * 2;": True,
    "{ to[i] = 3; to[i] += from[i]; }": False,
    "to[i] = from[i - 1];": False,
    "for (int j = 0; j < 3; j++) to[i] += from[i];": False,
    "{ int j = 0; while (j++ < 2) to[i] += from[i]; }": False,
}


@pytest.mark.parametrize(("any_target",), [("cuda",), *slow(("cpu",), ("opencl",))], indirect=True)
def test_a_loop_reads_a_snapshot_only_if_it_needs_no_new_value(tmp_path, any_target):
    head = "(long *to, const long *from, long **out, long **in) { for (int i = 1; i < 40; i++)"
    functions = [f"void step{number}{head} {body} }}" for number, body in enumerate(BODIES)]
    calls = "".join(f"step{number}(x + 4, x + 4, rows, rows); " for number in range(len(BODIES)))
    main = f"""int main(void) {{
    long *x = calloc(200, sizeof *x), **rows = malloc(40 * sizeof *rows);
    int k = 0;
    while (k < 200) x[k] = k, k++;
    while (k-- > 160) rows[k - 160] = malloc(24), rows[k - 160][0] = rows[k - 160][1] = rows[k - 160][2] = k;
    for (int turn = 0; turn < 2; turn++) {{ {calls}}}
    for (k = 0; k < 200; k++) printf("%ld %ld\\n", x[k], rows[k % 40][k % 3]);
}}"""
    (path := tmp_path / "same.c").write_text(
        "\n".join([*functions, "#include <stdio.h>\n#include <stdlib.h>", main])
    )
    program = Ported([path], tmp_path, any_target, sanitize=any_target == "cuda")
    found, wanted, result = program.run()
    assert found == wanted
    fell_back = " ".join(finding.message for finding in result.findings)
    assert [f"same.c:{line} " not in fell_back for line in range(1, len(BODIES) + 1)] == list(BODIES.values())
    assert program.run(offload="mixed")[0] == wanted
