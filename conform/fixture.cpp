#include "conform/fixture.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "memory/device_memory.hpp"
#include "select/f16_storage.hpp"
#include "select/whole_words.hpp"

namespace anygpu::detail::conform {
namespace {

constexpr std::size_t guard_bytes = 1024;
/// As a float this is a NaN, so a poisoned element that leaks into a sum shows.
constexpr std::byte poison{0xff};

using Bytes = std::vector<std::byte>;

/// A storage between its guards. Scratch arrays have no assigned elements.
Bytes image_of(const Fixture& fixture, std::size_t id) {
  const Storage& storage = fixture.function.storages[id];
  Bytes bytes(guard_bytes + padded_bytes(storage.bytes()) + guard_bytes, poison);
  for (Index i = 0; id < fixture.assigned.size() && i < storage.count; ++i) {
    if (fixture.assigned[id][i]) put_number(&bytes[guard_bytes], storage.form, i, fixture.arrays[id][i]);
  }
  return bytes;
}

/// How many times the tolerance the two differ by.
double excess(Number found, Number expected, DataType type, const Tolerance& tolerance) {
  const double ours = found.real();
  const double theirs = expected.real();
  if (found == expected || (std::isnan(ours) && std::isnan(theirs))) return 0;
  if (!is_float(type) || !std::isfinite(ours) || !std::isfinite(theirs)) return INFINITY;
  return std::abs(ours - theirs) / (tolerance.relative * std::max(std::abs(theirs), tolerance.floor));
}

std::string digits_of(Number value, DataType type) {
  if (is_float(type)) return fmt::format("{:.{}g}", value.real(), type == DataType::float32 ? 9 : 17);
  return value < 0 ? fmt::to_string(value.as<std::int64_t>()) : fmt::to_string(value.as<std::uint64_t>());
}

/// Compares the output's elements, and then poisons them again in `bytes`.
std::string worst_element(const View& output, DataType form, const Array& expected, Bytes& bytes,
                          const Tolerance& tolerance) {
  WorstElement worst(compute_type(output.type), tolerance);
  for_each_element(output.shape(), [&](const Shape& at) {
    const Index offset = offset_at(output.layout, at);
    worst.compare(at, get_number(&bytes[guard_bytes], form, offset), expected[offset]);
    std::fill_n(&bytes[guard_bytes + offset * size_of(form)], size_of(form), poison);
  });
  return worst.detail();
}

}  // namespace

void WorstElement::compare(const Shape& at, Number found, Number expected) {
  const double error = excess(found, expected, type_, tolerance_);
  if (error <= worst_) return;
  worst_ = error;
  detail_ = fmt::format("at {}: expected {}, found {}", describe(at), digits_of(expected, type_),
                        digits_of(found, type_));
}

Tensor Fixture::array(StorageId id) const {
  const Storage& storage = function.storages[id];
  const DataType type = compute_type(storage.form);
  Bytes values(bytes_for(type, storage.count));
  if (storage.constant) {
    storage.constant->read(type, values.data());
  } else {
    convert({storage.form, &image_of(*this, id)[guard_bytes]}, {type, values.data()}, storage.count);
  }
  return {type, {storage.count}, values};
}

Layout Fixture::arranged(const Shape& shape) const {
  if (arrangement_ == Arrangement::dense || shape.empty()) return Layout::row_major(shape);
  Shape room = shape;
  if (arrangement_ == Arrangement::padded) {
    room.back() += 3;
    return Layout::row_major(room).sliced(-1, 1, shape.back());
  }
  Shape order = all_axes(std::ssize(shape));
  std::reverse(order.begin(), order.end());
  room[0] *= 2;
  return Layout::dense(room, order).sliced(0, room[0] - 1, shape[0], -2);
}

View Fixture::output(const Shape& shape, DataType type) {
  const Layout layout = arranged(shape);
  Index count = 0;
  for_each_element(shape, [&](const Shape& at) { count = std::max(count, offset_at(layout, at) + 1); });
  arrays.emplace_back(count);
  assigned.emplace_back(count);
  return function.allocate(type, Layout::row_major({count})).with(layout);
}

View Fixture::input_of(const Shape& shape, DataType type, const Array& values) {
  const View view = output(shape, type);
  auto value = values.begin();
  for_each_element(shape, [&](const Shape& at) {
    arrays.back()[offset_at(view.layout, at)] = type == DataType::float32 ? value->as<float>() : *value;
    assigned.back()[offset_at(view.layout, at)] = true;
    ++value;
  });
  return view;
}

View Fixture::input(const Shape& shape, DataType type, double low, double high) {
  Array values(element_count(shape));
  if (whole_range) std::tie(low, high) = *whole_range;
  for (Number& value : values) {
    const double real = low + (high - low) * std::ldexp(random_(), -32);
    value = !is_float(type) || whole_range ? std::floor(real)
            : exact_in_f16_                ? round_to_float16(static_cast<float>(real))
                                           : real;
  }
  return input_of(shape, type, values);
}

View Fixture::in_form(const View& view, DataType form) {
  function.storages[view.storage].form = form;
  return view;
}

View Fixture::blocked(const Blocks& blocks, const Layout& layout) {
  const ConstantPtr constant = make_blocked(DataType::float32, blocks);
  Array& values = arrays.emplace_back(element_count(constant->shape));
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = constant->at<double>(i);
  assigned.emplace_back(values.size(), true);
  return function.add_constant(constant).with(layout);
}

View Fixture::constant(const View& view) {
  const Bytes image = image_of(*this, view.storage);
  Storage& storage = function.storages[view.storage];
  const auto data = std::span(image).subspan(guard_bytes, storage.bytes());
  storage.constant = make_constant(view.type, storage.form, {storage.count}, {data.begin(), data.end()});
  return view;
}

Outcome check_instruction(const Instruction& instruction, Fixture& fixture, Backend& backend,
                          const Target& target, const Tolerance& tolerance) {
  if (const auto reason = refusal(instruction, fixture.function, target))
    return {Outcome::unsupported, *reason};
  Legalized legalized = legal_form(instruction, fixture.function, target);
  if (target.tuning.f16_storage) {
    store_as_f16({&legalized, 1}, fixture.function);
    // As if a GEMM came next.
    if (instruction.output.size(-1) % 4 == 0 && is_float(instruction.output.type))
      fixture.function.storages[instruction.output.storage].form = DataType::float16;
  }
  write_whole_words({&legalized, 1}, fixture.function);
  const std::vector<Step> steps = steps_for(legalized, fixture.function);
  const std::vector<Storage>& storages = fixture.function.storages;

  DeviceMemory memory(backend.shared_from_this());
  std::vector<DeviceMemory::Uploaded> places;
  for (const Storage& storage : storages) {
    if (storage.constant) {
      places.push_back(memory.upload(std::array{&storage})[0]);
      continue;
    }
    const Bytes image = image_of(fixture, places.size());
    places.push_back({backend.allocate(image.size()), guard_bytes});
    places.back().buffer->write(0, image);
  }
  std::vector<Command> commands;
  for (const Step& step : steps) {
    Command& command = commands.emplace_back(&step.work);
    for (const StorageId id : step.storages)
      command.ranges.push_back({places[id].buffer.get(), places[id].offset});
  }
  backend.run(*backend.prepare(commands));

  run_reference(instruction, fixture.arrays);
  for (std::size_t id = 0; id < storages.size(); ++id) {
    if (storages[id].constant) continue;
    Bytes bytes(places[id].buffer->size());
    places[id].buffer->read(0, bytes);
    if (std::cmp_equal(id, instruction.output.storage)) {
      const std::string detail =
          worst_element(instruction.output, storages[id].form, fixture.arrays[id], bytes, tolerance);
      if (!detail.empty()) return {Outcome::failed, detail};
    }
    // An array that is packed by a launch of its own is written whole, up to the end of its last vector.
    const bool is_packed = !target.capabilities.has_narrow_stores && is_narrow(storages[id].form) &&
                           std::cmp_equal(id, instruction.output.storage);
    if (id >= fixture.arrays.size() || is_packed)
      std::fill_n(
          &bytes[guard_bytes],
          bytes_for(storages[id].form,
                    round_up(storages[id].count,
                             is_narrow(storages[id].form) && !target.capabilities.has_narrow_stores ? 4 : 1)),
          poison);
    Bytes untouched = image_of(fixture, id);
    // A cache starts with contents, which have been compared already.
    if (std::cmp_equal(id, instruction.output.storage)) std::ranges::fill(untouched, poison);
    if (const auto stray = std::ranges::mismatch(bytes, untouched).in1; stray != bytes.end()) {
      return {Outcome::failed, fmt::format("a stray write at byte {} of array {}",
                                           stray - bytes.begin() - Index{guard_bytes}, id)};
    }
  }
  return {};
}

}  // namespace anygpu::detail::conform
