#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/program_cache.hpp"

namespace anygpu::detail {

/// What a state adds to a call.
struct InPlaceCall {
  InPlace caches;
  /// Sets the buffers of the caches and of their length, once the segment has shown what room they need.
  std::function<void(const Segment&, std::vector<BufferPtr>& inputs)> bind;
};

/// The caller's own tensors for some of a model's outputs. A program that computes one of just that type and
/// shape writes it there.
struct Destinations {
  std::map<ValueId, Datum> tensors;
  bool may_enqueue = false;  ///< The call may end before they are filled.
};

/// Walks a model: segments run as programs, and the control ops between them run here.
class Interpreter {
 public:
  using Observer = std::function<void(const Model&, const Plan&)>;

  Interpreter(ProgramCache& programs, Index max_loop_iterations)
      : programs_(programs), max_loop_iterations_(max_loop_iterations) {}

  /// `model` must stay at its address for as long as the cache lives.
  std::vector<RunValue> call(const Model& model, std::vector<RunValue> arguments,
                             const InPlaceCall* in_place = nullptr,
                             const Destinations* destinations = nullptr);

  /// Shows `observer` the plan of each segment, and runs all but the last.
  void visit_plans(const Model& model, std::vector<RunValue> arguments, const Observer& observer);

  /// Runs one ordinary op on behalf of a control node.
  Sequence call_op(const Node& owner, Node op, const Sequence& inputs, std::size_t outputs);

  Datum on_device(const Datum& datum) { return programs_.on_device(datum); }

  Index max_loop_iterations() const { return max_loop_iterations_; }
  std::uint32_t next_nonce() { return nonce_++; }

  /// The runs made while this lives do not change the random numbers that later runs draw.
  class UncountedDraws {
   public:
    explicit UncountedDraws(Interpreter& interpreter)
        : interpreter_(interpreter), nonce_(interpreter.nonce_) {}
    UncountedDraws(const UncountedDraws&) = delete;
    UncountedDraws& operator=(const UncountedDraws&) = delete;
    ~UncountedDraws() { interpreter_.nonce_ = nonce_; }

   private:
    Interpreter& interpreter_;
    std::uint32_t nonce_;
  };

 private:
  class Frame;
  std::vector<RunValue> walk(const Model& model, const ModelName& name, std::vector<RunValue> arguments,
                             bool skip_last, const InPlaceCall* in_place = nullptr,
                             const Destinations* destinations = nullptr);

  ProgramCache& programs_;
  Index max_loop_iterations_;
  std::uint32_t nonce_ = 0;
  Observer observer_;
};

}  // namespace anygpu::detail
