// The memory of __shared__, __device__, __constant__ and __managed__ variables.
#include "variables.h"

#include <algorithm>
#include <map>
#include <string>

#include "capacity.h"
#include "cores.h"
#include "crash.h"
#include "device.h"
#include "observer.h"
#include "scheduler.h"
#include "threads.h"

namespace emu {

std::vector<Region *> &shared_regions = *new std::vector<Region *>;

namespace {

constexpr size_t most_constant_bytes = 64 << 10;  // in one unit

// Of the variables that each module has for itself.
struct Home {
    Region *region;
    const void *initial;
};
auto &homes = *new std::vector<Home>;
auto &home_of = *new std::map<const Region *, Home>;  // by the home, and by the variable's place in each module

Region *dynamic_region = nullptr;
size_t dynamic_bytes = 0;
// Of shared memory, by the original and the helper.
auto &helpers_copies = *new std::map<const Region *, std::map<unsigned, Region *>>;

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

Region &place_in(Module &module, const Home &home) {
    if (!has_own_variables(module)) return *home.region;
    Region *&own = module.variables[home.region];
    if (own) return *own;
    own = &new_variable(home.region->name, home.region->space, home.region->bytes, home.region->element_bytes);
    own->row = home.region->row;
    own->context = &module.context;
    memcpy(own->start, home.initial, own->bytes);
    close_to_host(*own);
    home_of[own] = home;
    return *own;
}

void restore(const Home &home) {
    const Opened opened(home.region, home.region->start, home.region->bytes);
    memcpy(home.region->start, home.initial, home.region->bytes);
}

const char *moved_home(const Module &module, const char *address) {
    for (const auto &[home, own] : module.variables) {
        if (own->is_exposed && own->holds(address, 0)) return home->start + (address - own->start);
    }
    return address;
}

}  // namespace

void await_variable(const char *key, void *address) { awaited()[key] = address; }

void *place_variable(const Variable &variable) {
    const Lock lock;
    static auto &unpaired = *new std::map<std::pair<std::string, bool>, Region *>;
    const std::string key = variable.key + text(" %zu", variable.bytes);
    if (const auto twin = unpaired.extract({key, !variable.is_twin})) return hand_out(variable.key, *twin.mapped());

    if (variable.space == Space::constant) count_constant(variable);
    if (variable.space == Space::shared && kernel) count_static_shared(variable.bytes, dynamic_bytes);
    Region &region = new_variable(variable.name, variable.space, variable.bytes, variable.element_bytes);
    region.row = variable.row;
    if (variable.space == Space::shared) shared_regions.push_back(&region);
    if (variable.initial) memcpy(region.start, variable.initial, variable.bytes);
    close_to_host(region);
    if (variable.space == Space::device || variable.space == Space::constant) {
        home_of[&region] = homes.emplace_back(Home{&region, variable.initial});
    }
    unpaired[{key, variable.is_twin}] = &region;
    return hand_out(variable.key, region);
}

void *dynamic_shared_memory(const char *name, const char *key, size_t element_bytes) {
    const Lock lock;
    if (!dynamic_region) {
        dynamic_region = &new_variable(name, Space::shared, shared_capacity, element_bytes);
        dynamic_region->bytes = dynamic_bytes;
        shared_regions.push_back(dynamic_region);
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
    for (const auto &[helper, copy] : helpers_copies[dynamic_region]) copy->bytes = bytes;
    memset(dynamic_region->start, 0xff, bytes);
}

void *copy_for_core(void *first) {
    if (worker == 0) return first;
    const Region &original = *region_at(first);
    Region *&copy = helpers_copies[&original][worker];
    if (!copy) {
        copy = &new_variable(original.name, Space::shared, &original == dynamic_region ? shared_capacity : original.bytes, original.element_bytes);
        copy->bytes = original.bytes;
        copy->row = original.row;
    }
    return copy->start;
}

void park_shared_memory(Parked &parked) {
    for (const Region *const region : shared_regions) parked.keep(region->start, region->bytes);
}

Region *find_variable(Module &module, const void *address) {
    Region *const region = region_at(address);
    if (!region || !region->name || region->start != address || region->is_freed) {
        refuse(cudaErrorInvalidSymbol, "host-pointer", "a symbol must be a __device__ or __constant__ variable itself");
        return nullptr;
    }
    const auto home = home_of.find(region);
    return home == home_of.end() ? region : &place_in(module, home->second);
}

char *find_symbol(const void *address, bool expose) {
    const Call call;
    Region *const region = find_variable(current_context().program, address);
    if (!region) return nullptr;
    region->is_exposed |= expose;
    return region->start;
}

bool has_own_variables(const Module &module) { return &module != &primary_context(0).program; }

// A static variable of device code gets its home in the middle of a launch. It is then exchanged only once, and rightly.
void exchange_variables(Module &module) {
    for (const Home &home : homes) {
        Region &own = place_in(module, home);
        const Opened one(&own, own.start, own.bytes), other(home.region, home.region->start, own.bytes);
        std::swap_ranges(own.start, own.start + own.bytes, home.region->start);
        notify(&Observer::exchanged, own, *home.region);
    }
}

void point_home(const Module &module, Arguments &arguments, size_t bytes, std::vector<Pointer> &pointers) {
    const char **const words = static_cast<const char **>(arguments.data());
    for (size_t word = 0; word < bytes / sizeof *words; ++word) words[word] = moved_home(module, words[word]);
    for (Pointer &pointer : pointers) pointer.address = moved_home(module, pointer.address);
}

void reset_variables(Module &module) {
    if (!has_own_variables(module)) std::for_each(homes.begin(), homes.end(), restore);
    for (const auto &[home, own] : module.variables) {
        home_of.erase(own);
        release(*own);
    }
    module.variables.clear();
}

}  // namespace emu
