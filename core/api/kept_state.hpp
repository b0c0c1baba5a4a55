#pragma once

#include <atomic>
#include <set>

#include "api/carried.hpp"
#include "runtime/interpreter.hpp"

namespace anygpu::detail {

/// What stands behind a State. Caches are appended to in place if the model allows it. Otherwise the outputs
/// of one run are kept, on their device, as the inputs of the next.
class KeptState {
 public:
  struct Options {
    std::optional<Index> capacity;
    bool reserves = false;    ///< Room for the whole capacity is taken at once, instead of as it is needed.
    bool has_halves = false;  ///< Caches of float32 are stored as float16.
  };

  /// What a failed run goes back to.
  struct Mark {
    Index length;
    std::vector<Datum> values;
  };

  /// The model must outlive it.
  KeptState(const Model& model, std::vector<Carried> carried, const Options& options, BackendPtr device);

  const std::vector<Carried>& carried() const { return carried_; }
  Index length() const { return length_; }
  void truncate(Index length);
  /// Throws InputError if so many more tokens would not fit.
  void check_room(Index tokens) const;

  /// `arguments` has a place for each input. `tokens` is how many they bring, if that is known.
  std::vector<RunValue> run(Interpreter& interpreter, std::vector<RunValue> arguments,
                            std::optional<Index> tokens);

  Mark mark() const { return {length_, is_in_place_ ? std::vector<Datum>() : values_}; }
  void go_back_to(Mark mark);

 private:
  std::vector<RunValue> run_in_place(Interpreter& interpreter, const std::vector<RunValue>& arguments,
                                     Index tokens);
  std::vector<RunValue> call_in_place(Interpreter& interpreter, std::vector<RunValue> arguments,
                                      Index shortest, Index longest);
  void bind(const InPlace& in_place, const Segment& segment, std::vector<BufferPtr>& inputs);
  void make_room(Datum& cache, DataType form, const View& present, Index axis);
  void stop_appending();
  DataType form_of(DataType type) const;

  const Model& model_;
  std::vector<Carried> carried_;
  Options options_;
  BackendPtr device_;
  bool is_in_place_;
  std::atomic<Index> length_ = 0;
  /// One for each that is carried, or none before the first run. A cache that is in place has its tokens
  /// outermost in its buffer, and its size along them is `length_`, whatever its layout says.
  std::vector<Datum> values_;
  std::set<std::pair<Index, Index>> ungrowable_;  ///< The longest lengths and the tokens that share no plan.
};

}  // namespace anygpu::detail
