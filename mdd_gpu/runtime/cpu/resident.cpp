// On the CPU kernels work on a C program's own arrays, so there are no copies to keep.
#include "resident.h"

MDD_BEGIN_NAMESPACE

void evict() {}
void fetch(const Piece &) {}
void outdate(const Piece &) {}
bool is_resident(const void *, size_t) { return false; }
Presence presence_of(const Piece &piece) { return {piece.bytes, 0}; }
size_t resident_bytes() { return 0; }
void skip_start(const Piece &, size_t) {}
void skip_nothing() {}
bool copy_on_device(void *, const void *, size_t) { return false; }
void reserve(const void *, size_t, Use) {}

MDD_END_NAMESPACE
