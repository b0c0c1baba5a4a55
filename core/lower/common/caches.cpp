#include "lower/common/caches.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

Layout by_token(const Shape& shape, Index axis) {
  Shape order = all_axes(std::ssize(shape));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  return Layout::dense(shape, order);
}

/// As [batch, tokens, heads, size].
Value as_heads(const Value& x, Index axis) {
  const Value moved = axis == 0 ? unsqueeze(x, 0) : move_axis(x, axis, 1);
  const Index size = moved.rank() > 2 ? moved.size(-1) : 1;
  return reshape(moved,
                 {moved.size(0), moved.size(1), moved.layout.axes(2, moved.rank()).count() / size, size});
}

}  // namespace

Value Caches::add(DataType type, DataType form, const Shape& shape, Index axis) {
  Builder& builder = *length_.builder;
  const Value past = builder.input(type, shape).with(by_token(shape, axis));
  builder.function().storages[past.storage].form = form;
  caches_.emplace(past.storage, Cache{past, axis});
  return past;
}

bool Caches::is_past(const Value& value) const {
  const auto found = caches_.find(value.storage);
  return found != caches_.end() && !found->second.present && found->second.past == View(value);
}

Value Caches::append(const Value& past, const Value& fresh, Index axis,
                     const std::optional<Positions>& positions) {
  Builder& builder = *length_.builder;
  Function& function = builder.function();
  Cache& cache = caches_.at(past.storage);
  require_same_type(past, fresh);
  if (axis != cache.axis || fresh.rank() != past.rank()) throw NotInPlace{};
  Shape shape = fresh.shape();
  shape[axis] = past.size(axis);
  // An empty cache takes its other sizes from its first tokens.
  if (past.size(axis) > 0 && shape != past.shape()) {
    fail<ModelError>("the state's cache has the shape {}, so it cannot take tokens of the shape {}",
                     describe(past.shape()), describe(fresh.shape()));
  }
  if (fresh.count() == 0) fail<InputError>("a run with a state must bring at least one token");
  shape[axis] += fresh.size(axis);
  const Value present = past.with(by_token(shape, axis));
  function.storages[past.storage].count = present.count();
  const Value heads = as_heads(fresh, axis);
  if (heads.size(3) % 4 != 0 || compute_type(fresh.type) != DataType::float32 || is_minifloat(fresh.type))
    throw NotInPlace{};

  const Positions at = positions.value_or(Positions{length_});
  builder.append({Rotate{.position_offset = at.offset},
                  {heads, broadcast_to(at.stored, {heads.size(0)})},
                  Epilogue::of_result(DataType::float32),
                  as_heads(present, axis)});
  cache.present = present;
  return present;
}

void Caches::check_present(StorageId cache, const View& value) const {
  if (caches_.at(cache).present != value) throw NotInPlace{};
}

}  // namespace anygpu::detail
