#pragma once

#include <memory>

namespace anygpu::detail::os {

#ifdef _WIN32
/// Returns the object's address.
void* keep_until_thread_ends(std::shared_ptr<void> object);
#endif

/// This thread's own T. Each caller passes `[] {}`, whose type tells its T from the others.
/// MinGW frees a `thread_local` before it runs its destructor, so only trivial types may be declared so.
template <class T, class Caller>
T& per_thread(Caller) {
#ifdef _WIN32
  thread_local void* const value = keep_until_thread_ends(std::make_shared<T>());
  return *static_cast<T*>(value);
#else
  thread_local T value;
  return value;
#endif
}

}  // namespace anygpu::detail::os
