#pragma once

#include "base/span.hpp"
#include "device/backend.hpp"
#include "graph/simplify.hpp"
#include "runtime/plan.hpp"

namespace anygpu::detail {

/// What a profile implements to hear which nodes run, and in which launches.
class RunListener : public SpanListener {
 public:
  virtual void note_folded(const std::vector<Node>& declared, const Model& simplified,
                           const Absorbed& absorbed) = 0;
  /// Says whose stages are about to run.
  virtual void enter(const Model& model, const Plan& plan) = 0;
  /// Takes the place of `Backend::prepare`, so that the listener can time each submission.
  virtual RecordingPtr prepare(Backend& backend, const Stage& stage, std::span<const Command> commands) = 0;
};

/// Null unless this thread is making a profile.
inline RunListener* active_run_listener() { return dynamic_cast<RunListener*>(active_listener()); }

}  // namespace anygpu::detail
