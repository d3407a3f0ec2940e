"""Reduces C++ to the tree of a C program, so that the analysis has to know only C.

    double &x                    double *x, used as *x
    std::vector<double> v        double *v, and a variable of its own for v.size()
    std::array<double, 3> a      double a[3]
    p.length()                   length(&p)
    for (double x : v)           for (size_t x_at = 0; x_at < v_size; x_at++) { double x = v[x_at]; ... }
    std::swap(u, v)              { double *held = u; u = v; v = held; }

What is left becomes a call into the library or an "other", and keeps its loop on the host. Two rules make
that safe. Wherever a reference is bound, the tree takes an address. Wherever code of the program can run
without being named, the tree has a call with no name, and such code `is_addressed`.
"""
