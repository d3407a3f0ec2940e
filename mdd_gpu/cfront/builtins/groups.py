"""Cooperative groups, as the checks see them. The emulator's `emu/groups.h` defines them, for the CPU too."""

from __future__ import annotations

import re

from mdd_gpu.cfront.syntax import Syntax

NAMESPACE = "cooperative_groups"
PREFIX = "cg::"  # of their names among those that a body uses, for members too

_SHUFFLED = "template <class T, __if<__is_trivially_copyable(T) && sizeof(T) <= {}> = 0> T"
_OF_WARP = f"""
    unsigned meta_group_rank() const; unsigned meta_group_size() const;
    {_SHUFFLED.format(32)} shfl(T, int) const;
    {_SHUFFLED.format(32)} shfl_up(T, unsigned) const;
    {_SHUFFLED.format(32)} shfl_down(T, unsigned) const;
    int any(int) const; int all(int) const; unsigned ballot(int) const;
    template <class T> unsigned match_any(T) const;
    template <class T> unsigned match_all(T, int &) const;"""
_FOLDED = "template <class G, class T, class F{}, __if<sizeof(T) <= G::__most_bytes> = 0>"
_RESULT = "decltype(__make<F>()(__make<T>(), __make<T>()))"
_FOLD_OF = f"{_FOLDED[:-1]}, __if<__is_same(__plain<{_RESULT}>, T)> = 0>"
_OPERATORS = ("plus", "less", "greater", "bit_and", "bit_or", "bit_xor")

DECLARATIONS = f"""
namespace {NAMESPACE} {{
template <bool> struct __test; template <> struct __test<true> {{ typedef int __type; }};
template <bool holds> using __if = typename __test<holds>::__type;
template <class T> T &__make();
template <class T> T __copy(T);
template <class T> using __plain = decltype(__copy(__make<T>()));
struct thread_group {{
    unsigned long long size() const; unsigned long long num_threads() const;
    unsigned long long thread_rank() const; void sync() const;
protected:
    thread_group();
}};
struct thread_block : thread_group {{
    static unsigned size(); static unsigned num_threads(); static unsigned thread_rank(); static void sync();
    static dim3 group_index(); static dim3 thread_index(); static dim3 group_dim(); static dim3 dim_threads();
    struct arrival_token {{}};
    arrival_token barrier_arrive() const; void barrier_wait(arrival_token &&) const;
private:
    thread_block();
}};
struct coalesced_group : thread_group {{
    static constexpr unsigned __most_bytes = 32;
    unsigned size() const; unsigned num_threads() const; unsigned thread_rank() const; {_OF_WARP}
private:
    coalesced_group();
}};
template <bool is_in_warp> struct __tile : thread_group {{
    static constexpr unsigned __most_bytes = 32; {_OF_WARP}
    {_SHUFFLED.format(32)} shfl_xor(T, unsigned) const;
    operator coalesced_group() const;
}};
template <> struct __tile<false> {{
    static constexpr unsigned __most_bytes = 8;
    unsigned meta_group_rank() const; unsigned meta_group_size() const; void sync() const;
    {_SHUFFLED.format(8)} shfl(T, unsigned) const;
    int any(int) const; int all(int) const;
}};
template <unsigned width, class Parent = void> struct thread_block_tile : __tile<width <= 32> {{
    template <class Other> thread_block_tile(const thread_block_tile<width, Other> &);
    static constexpr unsigned size() {{ return width; }}
    static constexpr unsigned num_threads() {{ return width; }}
    static unsigned thread_rank();
}};
struct grid_group : thread_group {{}};
template <unsigned threads = 1024> struct block_tile_memory {{ char __room[threads / 32 * 12]; }};
thread_block this_thread_block();
template <unsigned threads> thread_block this_thread_block(block_tile_memory<threads> &);
thread_block_tile<1> this_thread();
coalesced_group coalesced_threads();
grid_group this_grid();
template <unsigned width, class G, __if<width && width <= 1024 && !(width & (width - 1))> = 0>
thread_block_tile<width, G> tiled_partition(const G &);
thread_group tiled_partition(const thread_group &, unsigned);
coalesced_group tiled_partition(const coalesced_group &, unsigned);
template <class T> coalesced_group labeled_partition(const coalesced_group &, T);
coalesced_group binary_partition(const coalesced_group &, bool);
template <class G> auto sync(const G &group) -> decltype(group.sync());
{" ".join(f"template <class T> struct {name} {{ T operator()(T, T) const; }};" for name in _OPERATORS)}
{_FOLD_OF.format("")} T reduce(const G &, T, F);
{_FOLD_OF.format(" = plus<T>")} T inclusive_scan(const G &, T, F = F());
{_FOLD_OF.format(" = plus<T>")} T exclusive_scan(const G &, T, F = F());
{_FOLDED.format("")} void reduce_store_async(const G &, T *, T, F);
template <class G, class F, class... A> void invoke_one(const G &, F, A...);
template <class G, class F, class... A>
auto invoke_one_broadcast(const G &, F f, A... a) -> decltype(f(a...));
template <class G, class T> void memcpy_async(const G &, T *, const T *, size_t);
template <class G, class T> void memcpy_async(const G &, T *, size_t, const T *, size_t);
template <class G> void wait(const G &);
template <unsigned copies_left, class G> void wait_prior(const G &);
}}
namespace cg = {NAMESPACE};"""


def declares(declaration: Syntax) -> bool:
    """Whether it is in the namespace, or in one of its classes."""
    owner = declaration.owner
    return owner is not None and (owner.name == NAMESPACE or declares(owner))


def _named(words: str) -> frozenset[str]:
    return frozenset(PREFIX + word for word in words.split())


_DECLARED = re.findall(r"struct ([a-z]\w+)|\b(?!sizeof|decltype|operator)([a-z]\w+)\(", DECLARATIONS)
NAMES = _named(" ".join(struct or function for struct, function in _DECLARED))
SYNCHRONIZING = _named(
    """sync barrier_wait shfl shfl_up shfl_down shfl_xor any all ballot match_any match_all labeled_partition
    binary_partition reduce inclusive_scan exclusive_scan reduce_store_async invoke_one_broadcast
    memcpy_async wait wait_prior"""
)
OF_GRID = _named("this_grid grid_group")
# Beside cooperative_groups.h.
HEADERS = {
    **dict.fromkeys(_named("reduce reduce_store_async " + " ".join(_OPERATORS)), f"{NAMESPACE}/reduce.h"),
    **dict.fromkeys(_named("inclusive_scan exclusive_scan"), f"{NAMESPACE}/scan.h"),
    **dict.fromkeys(_named("memcpy_async wait wait_prior"), f"{NAMESPACE}/memcpy_async.h"),
}
