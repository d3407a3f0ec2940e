import timeit
from types import SimpleNamespace


def benchmark(func, *, n_repeat, n_warmup, name=None):
    """As CuPy's, it falls back on the function's name, which a `partial` lacks."""
    name = func.__name__ if name is None else name
    times = timeit.repeat(func, repeat=n_warmup + n_repeat, number=1)
    return SimpleNamespace(name=name, gpu_times=[times[n_warmup:]])
