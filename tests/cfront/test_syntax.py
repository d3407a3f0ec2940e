import gc
import weakref

import pytest

from mdd_gpu.cfront.edits import TokenEdits
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.translation import Translation

FLAGS = [
    "-xc++",
    "-std=c++20",
    "-nostdinc",
    "-w",
    "-fopenmp",
    "-target",
    "aarch64-linux-gnu",
    "-march=armv8.6-a",
]
# Much of this has kinds that libclang's Python bindings do not know.
UNUSUAL = """
typedef float Four __attribute__((vector_size(16)));
struct Pair { int a : 3; _Float16 b; virtual int f() const; };
struct Plain { int a, b; };
template <class T> concept Small = sizeof(T) < 4;
template <class T, int N, class... More> auto sum(T t, More... more) { T row[N]; return (t + ... + more); }
enum class Opaque : short;
int all(int n, Pair &&pair, int Pair::*member) {
    __fp16 a = 1; __bf16 b; _Float16 c = 2.5f16; _BitInt(7) d = 1; _Atomic(int) e; _Complex float z;
    Four four; int open[n]; decltype(nullptr) nothing; __int128 wide = (__int128)1 << 70;
    Plain plain(1, 2);
    auto [first, second] = plain;
    auto twice = [&](auto x) { return 2 * x; };
    #pragma omp scope
    { n += __builtin_bit_cast(int, 1.0f) + __builtin_expect(n, 0) + __real__ z + pair.*member; }
    return twice(sum<int, 2>(1, 2)) + Small<char> + ({ n; }) + (n ?: 1) + __extension__ 1;
}"""


def parsed(source):
    translation = Translation("test.cpp", FLAGS, source)
    assert [complaint.message for complaint in translation.complaints() if complaint.is_error] == []
    return translation.root


def variables(root):
    return {node.name: node for node in root.walk() if node.kind == "VAR_DECL"}


def test_every_fact_can_be_asked_of_every_node():
    facts = [name for name, value in vars(Syntax).items() if not (name.startswith("_") or callable(value))]
    nodes = list(parsed(UNUSUAL).walk())
    for node in nodes:
        for fact in facts:
            getattr(node, fact)
        assert node.type.size >= 0 and node.type.elements >= 0
    assert "" in {node.kind for node in nodes}
    assert variables(nodes[0])["wide"].constant is None


@pytest.mark.parametrize("half", ["_Float16", "__bf16", "__fp16"])
def test_half_precision_is_real(half):
    found = variables(parsed(f"typedef {half} Half; const Half x = 1.5f; Half rows[3][4];"))
    x, rows = found["x"].type, found["rows"].type
    assert (x.category, x.unqualified, x.size, found["x"].constant) == ("real", half, 2, 1.5)
    assert (rows.size, rows.elements, rows.rank, rows.element_size) == (24, 12, 2, 2)


def test_a_detached_tree_frees_its_translation_unit_and_keeps_its_facts():
    body = parsed("int f(int n) { static int k = 7; return k++ + n; }").children[-1].children[-1]
    unit = weakref.ref(body._parsed.unit)
    body.detach()
    gc.collect()
    assert unit() is None
    declared = variables(body)["k"]
    step = next(node for node in body.walk() if node.sign == "++")
    assert (declared.storage, declared.has_initializer, declared.children[-1].value) == ("static", True, 7)
    assert step.is_postfix and step.children[0].variable == declared.variable


def test_edits_find_nodes_after_wide_characters_and_keep_comments():
    head, text = "void f(float y, int a, int b) { ", "/* größe */ y = a + b;  // sum\n"
    edits = TokenEdits(text, len(head))
    total = next(node for node in parsed(f"{head}{text}}}").walk() if node.sign == "+")
    edits.new[0] = "*y"
    edits.wrap(edits.span(total), "(float)(", ")")
    assert edits.result() == "/* größe */ *y = (float)(a + b);  // sum\n"
