from functools import cache
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu.checks import check
from mdd_gpu.data.formats import tables
from mdd_gpu.support.diagnostics import MddError
from support.models import document, model, routine, struct

GRID, COLUMN = "float32 x[m, n]", "float32 x[n]"


@cache
def buffer(declared):
    made = model(struct("P", "int8 a; float32 b"), routine("f", f"int64 m; int64 n; inout {declared}"))
    return check(document(made)).require_ok().routines[0].buffers[0]


def table(text, declared):
    return tables.read(text if isinstance(text, bytes) else text.encode(), buffer(declared), Path()).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n1000.25,4",
        "\ufeffleft,right\r\n1.5,-2\r\n1000.25,4\r\n\r\n",
        "links;rechts\r1,5;-2\r1000,25;4\r",
        "Höhe;Maß\n1,5;-2\n1000,25;4\n".encode("cp1252"),
        "1,5\t−2\n1\u00a0000,25\t4\n".encode("utf-16"),
        'sep=,\n"1,5",-2\n"1000,25",4\n',
        "Plate;;\n;;\na;b;\n1.5;-2;\n1.00025E+03;4;\n;;\n",
        "1,5;-2\n1.000,25;4\n",
        '1.5,-2\n"1,000.25",4\n',
        ",0,1\n0,1.5,-2\n1,1000.25,4\n",
        "Plate\n,a,b\ntop,1.5,-2\nfoot,1000.25,4\n",
        ",,\n,a,b\n,1.5,-2\n,1000.25,4\n",
        "#####\n# numpy.savetxt\n#\n  1.5   -2\n\n# more\n1000.25  4\n",
        'Run 5; 2024\nRate,100\nDate,2024-01-05\n"Height\n(m)",error\n1.5,-2\n1000.25,4\n',
        "2024 results\nRate,100\n\n1.5,-2\n1000.25,4\n",
        "Rate:,100\n1.5,-2\r\r\n1000.25,4\r\r\n",
        '"left" "right"\n"1" 1.5 -2\n"2" 1000.25 4\n',
        '"left","right"\n"top",1.5,-2\n"foot",1000.25,4\n',
        ",400,500\n0,1.5,-2\n1,1000.25,4\n",
        " 1.5D+00 -2.0d+00\n 1.00025D+03 40.0D-01\n",
        "Sizes,\nleft,right\nm,s\n1.5,-2\n1000.25,4\n",
    ],
)
def test_tables_as_programs_save_them(text):
    assert table(text, GRID) == [[1.5, -2], [1000.25, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "x\n1,5\n2\n",
        "Wert\n1,5\n2,0\n",
        "sep=;\n1,5\n2,0\n",
        '"1,5"\n"2,0"\n',
        "1.5,2\n",
        "1.5 2\n",
        "Sensor 1\n1.5\n2\n",
        "My report\nheight\n1.5\n2\n",
        "Report\n\nheight\n1.5\n2\n",
        "Report\n\nRate,100\n\n1.5\n2\n",
        "Rate,100\nOperator,Ann\n1.5\n2\n",
        "Report,\nRate,100\n,\nheight,\n1.5,\n2,\n",
        "Rate;100\nheight\n1,5\n2\n",
        ",0\n0,1.5\n1,2.0\n",
    ],
)
def test_columns_as_programs_save_them(text):
    assert table(text, COLUMN) == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        ("0,1,2\n", COLUMN, [0, 1, 2]),
        ("0\n0.5\n1\n", COLUMN, [0, 0.5, 1]),
        ("sep=,\n1,5\n", COLUMN, [1, 5]),
        ("1,125;2,375\n", COLUMN, [1.125, 2.375]),
        ("a,b\n0,1\n2,3\n", GRID, [[0, 1], [2, 3]]),
        ("-inf\n1e3\n", COLUMN, [-np.inf, 1000]),
        ('"1,234,567"\n"1,234"\n', "int32 x[n]", [1234567, 1234]),
        ("9007199254740993\n3.0\n1e2\n", "int64 x[n]", [9007199254740993, 3, 100]),
        ("18446744073709551615\n", "uint64 x[n]", [2**64 - 1]),
        ("TRUE\nfalse\n1\n", "bool x[n]", [True, False, True]),
        ("B;note;a\n0,5;v1.2;7\n", "P x[n]", [(7, 0.5)]),
        ("# b a\n0.5 7\n", "P x[n]", [(7, 0.5)]),
        ("My points\n7,0.5\n", "P x[n]", [(7, 0.5)]),
        ("2.5", "float64 x", 2.5),
    ],
)
def test_other_shapes_and_types(text, declared, expected):
    assert table(text, declared) == expected


@pytest.mark.parametrize(
    "cell",
    ["-nan(ind)", "#N/A", "#n/a", "####", "NA", "n.d.", "?", "--", "<0.5", "5%", "O.5", "about 5", '""'],
)
@pytest.mark.parametrize(
    ("text", "declared", "line"),
    [
        ("{}\n1\n2\n", COLUMN, 1),
        ("x\n{}\n1\n", COLUMN, 2),
        ("1\n2\n{}\n", COLUMN, 3),
        ("{},1\n2,3\n", GRID, 1),
        ("a,b\n1,{}\n2,3\n", GRID, 2),
        ("1,2\n{},3\n", GRID, 2),
    ],
)
def test_an_unreadable_cell_at_either_end_is_not_dropped(cell, text, declared, line):
    with pytest.raises(MddError) as raised:
        table(text.format(cell), declared)
    assert raised.value.diagnostics[0].line == line


@pytest.mark.parametrize(
    ("text", "declared", "words"),
    [
        ("0,10\n1,20\n", COLUMN, ":1: .*'0,10' could be one number or two; add a first line sep=;"),
        ("My report\n0,10\n1,20\n", COLUMN, ":2: .*one number or two"),
        ("a b\n1 1.5 2\n2 3 4\n", GRID, ":1: .*column 1 could be labels or values"),
        ("2024\n1.5,2\n3,4\n", GRID, ":2: .*if that is a title, start it with '# '"),
        ("Report\n0,10\n1,20\n", COLUMN, ":2: .*one number or two"),
        ("987\n1,234\n", COLUMN, ":2: .*'1,234': it could be a fraction or 1234.*write 1,2340"),
        ("1;2\n3;1,234\n", GRID, ":2: .*could be a fraction or 1234"),
        ("1;2\n3;1.234\n", GRID, ":2: .*could be a fraction or 1234"),
        ('"1,234",5\n', GRID, "could be a fraction or 1234"),
        ("1.000\n", "int32 x[n]", "could be a fraction or 1000"),
        ("1.5;2,5\n", GRID, "one mark, and no grouping"),
        ("0,1\n1.5,2.5\n", GRID, ":1: .*could be values, or the numbers of the columns"),
        ("0\n1.5\n2.0\n", COLUMN, ":1: .*the numbers of the columns"),
        (",a\n7,1\n9,2\n", GRID, ":1: .*could be labels or values"),
        ("1,2\n3\n", GRID, ":2: .*has 1 cells, and line 1 has 2"),
        ("1 2\n3,4\n", GRID, ":1: .*column 1 is '1 2'"),
        ("1,2,3\n4,,6\n", GRID, ":2: .*column 2 is empty"),
        ("a,b,c\n1,2,\n", GRID, ":2: .*column 3 is empty"),
        ("1,2\n,\n3,4\n", GRID, ":2: .*row is empty"),
        ("a,b\noops,1\n2,3\n", GRID, ":2: .*column 1 is 'oops'"),
        ("a,b\noops,oops\n2,3\n", GRID, ":2: .*column 1 is 'oops'"),
        ("NA,NA\n2,3\n", GRID, ":1: .*column 1 is 'NA'"),
        ("1,2\nTotal,2\n", GRID, ":2: .*column 1 is 'Total'"),
        ("x\noops\n1\n", COLUMN, ":2: .*a heading or an unreadable value"),
        ("Sensor value\n\n1\n", COLUMN, ":2: .*row is empty"),
        ("1\n\n2\n", COLUMN, ":2: .*row is empty"),
        ("1_0\n2\n3_0\n", COLUMN, ":1: .*'1_0'"),
        ("i,v\n0,10\n1,20\n", COLUMN, "2 rows and 2 columns, but 'x' needs one row or one column"),
        ("1e40\n", COLUMN, "does not fit float32"),
        ("300\n", "uint8 x[n]", "does not fit uint8"),
        ("9223372036854775808\n", "int64 x[n]", "does not fit int64"),
        ("1\n2.5\n", "int32 x[n]", ":2: .*not an integer"),
        ("2\n", "bool x[n]", "true or false"),
        ("a,c\n1,2\n", "P x[n]", "needs the columns a, b"),
        ("a,b\n1,2,5\n", "P x[n]", ":2: .*more cells than the heading"),
        ("a,b\n", COLUMN, "no numbers"),
        ("", COLUMN, "no numbers"),
        ("1\n", "float32 x[m, n, 2]", "at most two axes"),
        (b"PK\3\4\0\0", COLUMN, "not a text file"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_cause(text, declared, words):
    with pytest.raises(MddError, match=words):
        table(text, declared)


@pytest.mark.parametrize(
    ("values", "of", "shape"),
    [
        ([[0, 1], [2, 3]], "int32", "m, n"),
        ([[0, 1], [2, 3]], "float32", "m, n"),
        ([0, 0.5, 1.5], "float32", "n"),
    ],
)
def test_a_first_row_that_looks_like_a_heading_is_written_so_that_it_reads_back(values, of, shape):
    text = tables.encode(np.array(values, of))
    assert (
        table(text, f"{of} x[{shape}]") == np.loadtxt(text.splitlines(), of, delimiter=",").tolist() == values
    )
