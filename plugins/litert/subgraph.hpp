#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "abi.hpp"
#include "formats/tflite_schema.hpp"

namespace anygpu::litert {

using detail::tflite::BuiltinOperator;

inline constexpr int no_tensor = -1;

struct FreeInts {
  void operator()(Ints* array) const;
};

/// From malloc, since LiteRT frees some.
std::unique_ptr<Ints, FreeInts> new_ints(std::span<const int> items);

/// The schema's number for one of LiteRT's element types. Throws UnsupportedError for an unknown one.
std::uint8_t schema_type_of(const LiteTensor& tensor);

/// One of an interpreter's subgraphs, for as long as LiteRT is applying the delegate.
class Subgraph {
 public:
  struct Op {
    LiteNode node;
    std::int32_t code;
    const char* custom_name;
    int version;

    bool is(BuiltinOperator builtin) const { return code == static_cast<std::int32_t>(builtin); }
  };

  /// Throws UnsupportedError unless what it finds confirms the layouts in abi.hpp.
  explicit Subgraph(Context& context);

  Context& context() const { return context_; }
  const LiteTensor& tensor(int id) const;
  /// The indices of its ops, in the order in which they run.
  const std::vector<int>& plan() const { return plan_; }
  const Op& op(int index) const { return ops_.at(index); }
  const std::set<int>& outputs() const { return outputs_; }
  /// Whether an op or the caller reads the tensor. Some ops have outputs that are only scratch space.
  bool is_used(int id) const { return read_.contains(id) || outputs_.contains(id); }

  /// The index of the op that only unpacks a weight into this tensor, or -1. Each partition that reads such a
  /// tensor repeats the op, so that it has a constant.
  int unpacker_of(int id) const;

 private:
  void add_op(int index);

  Context& context_;
  std::vector<int> plan_;
  std::map<int, Op> ops_;
  std::set<int> outputs_;
  std::set<int> read_;
  std::map<int, int> unpackers_;
};

}  // namespace anygpu::litert
