#include "threads.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

#include "crash.h"
#include "streams.h"

namespace emu {
namespace {

pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
__thread bool has_lock = false;
__thread HostThread *own_thread = nullptr;

void end_thread(void *) {
    const Lock lock;
    for (const auto &[context, stream] : own_thread->streams) destroy(*stream);
    remove_signal_stack(own_thread->signal_stack);
    delete own_thread;
    own_thread = nullptr;
}

// A key's destructor runs after those of C++'s thread_local variables.
struct ThreadEnds {
    ThreadEnds() { has_key = pthread_key_create(&key, end_thread) == 0; }
    ~ThreadEnds() {
        if (has_key) pthread_key_delete(key);  // the emulator may be in a library that is being unloaded
        has_key = false;
    }

    pthread_key_t key;
    bool has_key;
} thread_ends;

}  // namespace

HostThread &this_thread() {
    static std::atomic<unsigned long long> count = 0;
    if (own_thread) return *own_thread;
    own_thread = new HostThread{++count};
    own_thread->signal_stack = add_signal_stack();
    if (thread_ends.has_key) pthread_setspecific(thread_ends.key, own_thread);
    return *own_thread;
}

Lock::Lock() : is_outermost_(!has_lock) {
    if (is_outermost_) pthread_mutex_lock(&the_lock);
    has_lock = true;
}

Lock::~Lock() {
    if (!is_outermost_) return;
    has_lock = false;
    pthread_mutex_unlock(&the_lock);
}

Call::Call() {
    if (on_device()) report_and_exit("unsupported", "the emulator has no launches or runtime calls in a kernel");
    if (Operation::current) report_and_exit("crash", "a host function in a stream must not call CUDA");
    this_thread();
}

void act_for_lock_holder() { has_lock = true; }

bool stop_other_threads() {
    for (int milliseconds = 0; !has_lock && milliseconds < 4000; ++milliseconds) {
        has_lock = pthread_mutex_trylock(&the_lock) == 0;
        if (!has_lock) usleep(1000);
    }
    return has_lock;
}

}  // namespace emu
