#pragma once

#include <memory>
#include <optional>

#include "excerpt.hpp"

namespace anygpu::litert {

/// Runs one partition, which LiteRT sees as one node.
class Kernel {
 public:
  Kernel(std::shared_ptr<const detail::Offload> offload, const LiteExcerpt& partition);

  /// Gives the outputs the shapes that follow from the inputs', or makes them dynamic if only a run can tell.
  void prepare(Context& context);
  void invoke(Context& context);
  /// Gives the outputs that were empty their memory back, for LiteRT to reuse or free.
  void return_memory(Context& context) noexcept;

 private:
  Session& session();

  std::shared_ptr<const detail::Offload> offload_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  /// LiteRT's Python refuses to read an empty tensor that has memory, so that is kept here meanwhile.
  std::map<int, std::byte*> withheld_;
  Graph graph_;
  std::optional<Session> session_;  ///< LiteRT also delegates subgraphs that never run.
};

}  // namespace anygpu::litert
