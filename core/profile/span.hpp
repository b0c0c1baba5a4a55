#pragma once

#include <cstdint>
#include <string_view>

// The hooks that the rest of the library calls. Each does nothing unless its thread is making a profile.
namespace anygpu::detail {

class Buffer;
class Recorder;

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
  Recorder* recorder_;
  Activity activity_;
};

/// Makes a recorder the thread's own for a while. Null hides the work in its scope from the profile.
class RecorderScope {
 public:
  explicit RecorderScope(Recorder* recorder);
  RecorderScope(const RecorderScope&) = delete;
  RecorderScope& operator=(const RecorderScope&) = delete;
  ~RecorderScope();

 private:
  Recorder* previous_;
};

/// Null unless this thread is making a profile.
Recorder* active_recorder();

void note_allocated(const Buffer& buffer);
void note_freed(const Buffer& buffer);

}  // namespace anygpu::detail
