#pragma once

#include <atomic>
#include <memory>

#include "os/waiting.hpp"

// A forked child has a copy of its parent's memory but none of its other threads. Whatever waits there for
// such a thread, or for a lock that one held, waits for ever.
namespace anygpu::detail::os {

/// 1 in a process that loaded the library, and one more in each forked child than in its parent.
unsigned fork_generation();

/// Makes this process end without the exit handlers that it has so far. It still flushes C's streams.
void skip_inherited_exit_handlers() noexcept;

/// Has `action` called in each child that is forked from now on.
void call_after_fork(void (*action)()) noexcept;

/// A value that a forked child makes anew. The child never touches or destroys its parent's.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (is_own(current_)) delete current_;
  }

  /// The arguments construct the value, if this process has none yet.
  template <class... Args>
  T& get(const Args&... args) {
    Entry* seen = current_;
    if (is_own(seen)) return seen->value;
    std::unique_ptr<Entry> fresh(new Entry{fork_generation(), T(args...)});
    return current_.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
  }

 private:
  struct Entry {
    unsigned generation;
    T value;
  };

  static bool is_own(const Entry* entry) { return entry && entry->generation == fork_generation(); }

  std::atomic<Entry*> current_ = nullptr;
};

/// Like make_shared, but a forked child that drops the object does not destroy it.
template <class T, class... Args>
std::shared_ptr<T> make_process_bound(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [generation = fork_generation()](T* object) {
            if (generation == fork_generation()) delete object;
          }};
}

/// A mutex that knows when its holder was left behind by a fork.
class ForkAwareMutex {
 public:
  /// Waits for its turn, or returns false at once if a thread of an ancestor holds it.
  [[nodiscard]] bool lock_unless_orphaned() {
    for (unsigned holder = 0; !holder_.compare_exchange_strong(holder, fork_generation()); holder = 0) {
      if (holder != fork_generation()) return false;
      wait_for_change(holder_, holder);
    }
    return true;
  }

  void unlock() {
    holder_ = 0;
    wake_waiters(holder_);
  }

 private:
  std::atomic<unsigned> holder_ = 0;  ///< A fork generation, or 0.
};

}  // namespace anygpu::detail::os
