#include "findings.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "sampling.h"

namespace emu {
namespace {

auto &reported = *new std::set<std::tuple<const char *, uint64_t, uint64_t>>;
auto &held = *new std::vector<Finding>;

bool is_harmless(const Finding &finding) {
    const Site &one = sites[finding.site], &other = sites[finding.other_site];
    return finding.code == race &&
           ((one.is_peek && other.kind == Kind::atomic) || (other.is_peek && one.kind == Kind::atomic));
}

// A read that comes before its write for want of a barrier is a race, and no more.
bool is_effect(const Finding &finding) {
    return finding.code == uninitialized && std::any_of(held.begin(), held.end(), [&](const Finding &cause) {
               return cause.code == race && !is_harmless(cause) && cause.other_site == finding.site;
           });
}

}  // namespace

bool is_reported(const char *code, uint64_t place, uint64_t other) { return reported.count({code, place, other}); }

bool mark_reported(const char *code, uint64_t place, uint64_t other) {
    return reported.insert({code, place, other}).second;
}

uint64_t hash_of(const Trace &trace) {
    uint64_t hash = 0;
    for (void *const frame : trace) hash = hash * 1000003 + reinterpret_cast<uintptr_t>(frame);
    return hash;
}

void report(Finding finding) {
    if (kernel && (finding.code == race || finding.code == same_value)) keep_in_order();
    held.push_back(std::move(finding));
    if (!kernel) write_findings();
}

void withdraw(const char *code) {
    if (!held.empty() && held.back().code == code && held.back().thread == describe_thread()) held.pop_back();
}

void write_findings() {
    for (const Finding &finding : held) {
        if (is_harmless(finding) || is_effect(finding)) continue;
        Record("finding").add("code", finding.code).add("message", finding.thread + finding.message).add("here", finding.here)
            .add("other", finding.other).add("is_warning", finding.is_warning).write();
    }
    held.clear();
}

}  // namespace emu
