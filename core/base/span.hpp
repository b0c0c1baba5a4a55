#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The hooks that the rest of the library calls. Each does nothing unless its thread is making a profile.
namespace anygpu::detail {

/// What time is spent on. core/profile/recorder.cpp has their names.
enum class Activity : std::uint8_t {
  load,
  open,
  plan,
  compile,
  cache_hit,
  pack,
  allocate,
  record,
  upload,
  kernels,
  fallback,
  wait,
  download,
  profiling,
  remainder,
};

/// What a profile implements to hear of time and memory.
class SpanListener {
 public:
  virtual ~SpanListener() = default;

  virtual void open_span(std::string_view name) = 0;
  virtual void close_span(Activity activity) = 0;
  virtual void note_allocated(std::uint64_t buffer, const std::string& device, std::size_t bytes) = 0;
  virtual void note_freed(std::uint64_t buffer, const std::string& device, std::size_t bytes) = 0;
};

/// Counts its lifetime towards an activity, less that of the spans inside it.
class Span {
 public:
  explicit Span(Activity activity, std::string_view name = {});
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

  /// For when the outcome decides what it was.
  void change_to(Activity activity) { activity_ = activity; }

 private:
  SpanListener* listener_;
  Activity activity_;
};

/// Makes a listener the thread's own for a while. Null hides the work in its scope from the profile.
class ListenerScope {
 public:
  explicit ListenerScope(SpanListener* listener);
  ListenerScope(const ListenerScope&) = delete;
  ListenerScope& operator=(const ListenerScope&) = delete;
  ~ListenerScope();

 private:
  SpanListener* previous_;
};

/// Null unless this thread is making a profile.
SpanListener* active_listener();

}  // namespace anygpu::detail
