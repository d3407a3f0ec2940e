// On the CPU kernels work on a C program's own arrays, so there are no copies to keep.
#include "resident.h"

MDD_BEGIN_NAMESPACE

void evict() {}
bool is_resident(const void *, size_t) { return false; }
bool copy_on_device(void *, const void *, size_t) { return false; }

MDD_END_NAMESPACE
