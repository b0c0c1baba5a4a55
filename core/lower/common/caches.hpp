#pragma once

#include <map>
#include <optional>

#include "lower/common/builder.hpp"

// A cache is an input that holds a decoder's past keys or values. Its tokens lie one after the other, so a
// run appends to it in place, and a view of it does not depend on how much room it has.
namespace anygpu::detail {

/// Thrown when a model does something with a cache that cannot be done in place.
struct NotInPlace {};

/// Where new tokens go: int32 [batch], plus a number.
struct Positions {
  Value stored;
  Index offset = 0;
};

class Caches {
 public:
  /// Adds the input that says how many tokens they hold.
  explicit Caches(Builder& builder) : length_(builder.input(DataType::int32, {1})) {}

  /// Adds one as an input, whose tokens lie along `axis`.
  Value add(DataType type, DataType form, const Shape& shape, Index axis);

  bool is_past(const Value& value) const;
  /// Returns all the tokens. By default the new ones follow those that the cache holds.
  Value append(const Value& past, const Value& fresh, Index axis,
               const std::optional<Positions>& positions = {});

  const Value& length() const { return length_; }
  /// Throws NotInPlace unless `value` is what appending to the cache gave.
  void check_present(StorageId cache, const View& value) const;

 private:
  struct Cache {
    View past;
    Index axis;
    std::optional<View> present = {};
  };

  Value length_;
  std::map<StorageId, Cache> caches_;
};

}  // namespace anygpu::detail
