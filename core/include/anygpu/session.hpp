#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/device.hpp"
#include "anygpu/graph.hpp"
#include "anygpu/types/session.hpp"

namespace anygpu {

namespace detail {
class Executor;
class KeptState;
}  // namespace detail

using NamedTensors = std::map<std::string, Tensor>;

/// A tensor, or a sequence of them.
using Data = std::variant<Tensor, std::vector<Tensor>>;
using NamedData = std::map<std::string, Data>;

/// What a model keeps on the device from run to run, such as a decoder's cache. It belongs to the session
/// that made it, and keeps that alive. Copies refer to the same state.
class ANYGPU_API State {
 public:
  /// The tokens that it holds.
  std::int64_t length() const;
  /// Forgets those after the first `length`.
  void truncate(std::int64_t length);
  /// What a run with it returns: the graph's outputs, without those that it carries.
  std::vector<Port> outputs() const;

 private:
  friend class Session;
  State(std::shared_ptr<detail::Executor> executor, std::shared_ptr<detail::KeptState> kept)
      : executor_(std::move(executor)), kept_(std::move(kept)) {}

  std::shared_ptr<detail::Executor> executor_;
  std::shared_ptr<detail::KeptState> kept_;
};

/// A graph made ready to run. The first run with each set of input shapes plans and compiles; later ones
/// replay. Runs of one session take turns.
class ANYGPU_API Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  /// On a device that is already open, in place of `options.device`.
  Session(const Device& device, const Graph& graph, const SessionOptions& options = {});

  /// Does now what the first run with these shapes would do first, by running on zeros. An input whose shape
  /// the graph fixes need not be named.
  void prepare(const std::map<std::string, Shape>& shapes = {}, const RunOptions& options = {});

  /// Returns the graph's outputs in order, each on the device that computed it.
  std::vector<Tensor> run(const NamedTensors& inputs);
  std::vector<Tensor> run(const NamedTensors& inputs, const RunOptions& options);

  /// Returns at once. The run goes on in a thread of its own, and may outlive the session.
  std::future<std::vector<Tensor>> run_async(NamedTensors inputs, RunOptions options = {});

  /// The same for a graph that takes or gives sequences or optionals. An optional input is empty if it is
  /// left out. An empty optional tensor comes back as an empty sequence, and the reverse as an empty tensor.
  std::vector<Data> run_data(const NamedData& inputs);
  std::vector<Data> run_data(const NamedData& inputs, const RunOptions& options);

  State new_state(const StateOptions& options = {});
  /// Reads the state and updates it. A run that fails leaves it as it was.
  std::vector<Tensor> run(const NamedTensors& inputs, State& state, const RunOptions& options = {});
  std::vector<Data> run_data(const NamedData& inputs, State& state, const RunOptions& options = {});

  /// Like `run`, but writes the outputs that are named into those tensors, which come from `wrap` and have
  /// the results' types and shapes. If it fails, what they hold is undefined.
  std::vector<Tensor> run_into(const NamedTensors& inputs, const NamedTensors& outputs,
                               const RunOptions& options = {});
  std::vector<Tensor> run_into(const NamedTensors& inputs, const NamedTensors& outputs, State& state,
                               const RunOptions& options = {});

  /// For runs that were enqueued on an adopted device. Throws InputError if one met an index out of range.
  void wait();

  MemoryUse memory() const;
  /// Frees all that `memory` counts. The next run plans and uploads again, but compiles nothing.
  void release_plans();

  /// Says where `run` would put each node. Runs only what later shapes and branches depend on.
  std::vector<Placement> placement(const NamedData& inputs);

  /// The most preferred device that opened.
  Device device() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Executor> executor_;
};

struct Support {
  enum Status : std::uint8_t { supported, unsupported, invalid };
  Status status = supported;
  std::string reason;  ///< Empty when supported.
};

/// Whether `launch` would accept such inputs. Allocates and compiles nothing.
ANYGPU_API Support query_support(const Device& device, const Op& op, const std::vector<TensorType>& inputs);

/// Runs one op on `device`, with no fallback.
ANYGPU_API Tensor launch(const Device& device, const Op& op, const std::vector<Tensor>& inputs);
/// The same for an op with several results.
ANYGPU_API std::vector<Tensor> launch_all(const Device& device, const Op& op,
                                          const std::vector<Tensor>& inputs);

}  // namespace anygpu
