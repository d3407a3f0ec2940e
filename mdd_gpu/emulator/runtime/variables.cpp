// The memory of __shared__, __device__, __constant__ and __managed__ variables.
#include <map>
#include <string>

#include "apart.h"
#include "capacity.h"
#include "crash.h"
#include "device.h"
#include "observer.h"
#include "scheduler.h"

namespace emu {
namespace {

constexpr size_t most_constant_bytes = 64 << 10;  // in one unit

Region *dynamic_region = nullptr;
size_t dynamic_bytes = 0;

// Twins ask before the runtime's own globals are made.
std::map<std::string, void *> &awaited() {
    static auto &slots = *new std::map<std::string, void *>;
    return slots;
}

Region &new_variable(const char *name, Space space, size_t bytes, size_t element_bytes) {
    Region *const region = map_region(bytes, space == Space::shared ? 128 : 256, space);
    if (!region) report_and_exit("crash", text("the emulator has no memory left for '%s'", name));
    region->name = name;
    region->element_bytes = element_bytes;
    notify(&Observer::placed, *region);
    return *region;
}

void *hand_out(const char *key, const Region &region) {
    if (const auto slot = awaited().find(key); slot != awaited().end()) memcpy(slot->second, &region.start, sizeof(void *));
    notify(&Observer::declared);
    return region.start;
}

void count_constant(const Variable &variable) {
    static auto &by_unit = *new std::map<std::string, size_t>;
    const size_t total = by_unit[std::string(variable.key, strcspn(variable.key, " "))] += variable.bytes;
    if (total <= most_constant_bytes) return;
    report_and_exit("limit", text("'%s' brings the file's constant memory to %zu bytes, and nvcc allows %zu", variable.name, total,
                                  most_constant_bytes));
}

}  // namespace

void await_variable(const char *key, void *address) { awaited()[key] = address; }

void *place_variable(const Variable &variable) {
    static auto &unpaired = *new std::map<std::pair<std::string, bool>, Region *>;
    const std::string key = variable.key + text(" %zu", variable.bytes);
    if (const auto twin = unpaired.extract({key, !variable.is_twin})) return hand_out(variable.key, *twin.mapped());

    if (variable.space == Space::constant) count_constant(variable);
    if (variable.space == Space::shared && kernel) count_static_shared(variable.bytes, dynamic_bytes);
    Region &region = new_variable(variable.name, variable.space, variable.bytes, variable.element_bytes);
    region.row = variable.row;
    if (variable.initial) memcpy(region.start, variable.initial, variable.bytes);
    close_to_host(region);
    unpaired[{key, variable.is_twin}] = &region;
    return hand_out(variable.key, region);
}

void *dynamic_shared_memory(const char *name, const char *key, size_t element_bytes) {
    if (!dynamic_region) {
        dynamic_region = &new_variable(name, Space::shared, shared_capacity, element_bytes);
        dynamic_region->bytes = dynamic_bytes;
    } else if (strcmp(name, dynamic_region->name) != 0 || element_bytes != dynamic_region->element_bytes) {
        dynamic_region->name = "dynamic shared memory";  // no one name fits it
        dynamic_region->element_bytes = 0;
    }
    return hand_out(key, *dynamic_region);
}

void resize_dynamic_shared(size_t bytes) {
    dynamic_bytes = bytes;
    if (!dynamic_region) return;
    dynamic_region->bytes = bytes;
    memset(dynamic_region->start, 0xff, bytes);
}

bool is_symbol(const void *address, bool expose) {
    Region *const region = region_at(address);
    if (region && region->name && region->start == address) return region->is_exposed |= expose, true;
    refuse(cudaErrorInvalidSymbol, "host-pointer", "a symbol must be a __device__ or __constant__ variable itself");
    return false;
}

}  // namespace emu
