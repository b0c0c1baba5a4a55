#include "select/ordered_parts.hpp"

#include <algorithm>

namespace anygpu::detail {
namespace {

using Passes = std::vector<Instruction>;

View new_array(Function& function, DataType type, const Shape& shape) {
  return function.allocate(type, Layout::row_major(shape));
}

Instruction plain_part(const Primitive& primitive, std::vector<View> inputs, const View& output) {
  return {primitive, std::move(inputs), Epilogue::of_result(output.type), output};
}

Instruction filling(const View& output, int value) {
  Term literal{Fn::literal, compute_type(output.type)};
  visit_compute_type(output.type, [&]<class T>(T) {
    store_element(reinterpret_cast<std::byte*>(&literal.bits), 0, static_cast<T>(value));
  });
  return {Map{}, {}, {{literal}}, output};
}

/// Blocks are scanned side by side, and each starts from the total of those before it.
Passes scan_in_blocks(const Instruction& scan, Function& function, const Tuning& tuning) {
  const View& x = scan.inputs[0];
  const Fn combine = std::get<Scan>(scan.primitive).combine;
  const Index length = x.size(-2);
  const Index block = x.count() / length / tuning.lanes < tuning.items_to_fill_device ? 32 : 256;
  if (length <= 2 * block) return {};
  const Index blocks = ceil_div(length, block);
  const auto in_blocks = [&](const View& view, Index first, Index count, Index size) {
    return view.with(view.layout.sliced(-2, first * block, count * size).split(-2, size));
  };
  const auto one_for_each = [&](Index count) {
    Shape shape = x.shape();
    shape.end()[-2] = count;
    return new_array(function, compute_type(x.type), shape);
  };
  const View totals = one_for_each(blocks - 1);
  const View before = one_for_each(blocks);
  Passes parts{plain_part(Reduce{combine}, {in_blocks(x, 0, blocks - 1, block).transposed()}, totals),
               filling(before.with(before.layout.sliced(-2, 0, 1)), combine == Fn::mul ? 1 : 0),
               plain_part(scan.primitive, {totals}, before.with(before.layout.sliced(-2, 1, blocks - 1)))};
  const auto add_blocks = [&](Index first, Index count, Index size) {
    const View output = in_blocks(scan.output, first, count, size);
    const Layout starts = before.layout.sliced(-2, first, count).split(-2, 1).broadcast_to(output.shape());
    Epilogue epilogue = Epilogue::of_result(x.type);
    const int total = epilogue.apply(combine, {epilogue.add_operand(before.with(starts)), 0});
    const auto read = [&](const View& view) {
      return epilogue.add_operand(in_blocks(view, first, count, size));
    };
    const int value = epilogue.append(scan.epilogue, read, total);
    parts.push_back(
        {scan.primitive, {in_blocks(x, first, count, size)}, epilogue.only(value), output, scan.nodes});
  };
  add_blocks(0, length / block, block);
  if (length % block != 0) add_blocks(length / block, 1, length % block);
  return parts;
}

/// Each flag that is set sends its position to the place that the running count names.
Passes find_by_counting(const Instruction& find, Function& function) {
  const auto as_column = [](const View& view) {
    return view.with(view.layout.split(0, 1).split(0, view.size(0)));
  };
  const View flags = as_column(find.inputs[0]);
  const View places = new_array(function, DataType::int32, flags.shape());
  const View positions = new_array(function, DataType::int32, find.inputs[0].shape());
  Instruction count = plain_part(Scan{Fn::add}, {flags}, places);
  Epilogue& place = count.epilogue;
  const int if_set = place.apply(Fn::mul, {0, place.add_operand(flags)});
  place.apply(Fn::sub, {if_set, place.add({Fn::literal, DataType::int32, {}, 1})});
  const View output = as_column(find.output);
  const View zero = function.add_constant(make_constant<std::int32_t>({}, {0}));
  return {count, plain_part(Iota{}, {}, positions),
          plain_part(Scatter{.has_no_repeats = true},
                     {zero.with(zero.layout.broadcast_to(output.shape())), places, as_column(positions)},
                     output)};
}

/// Once the runs are as long as the output, each pass halves what is left.
Passes sort_by_merging(const Instruction& sort, Function& function) {
  View keys = sort.inputs[0];
  Passes parts;
  if (is_narrow(function.form_of(keys))) {
    parts.push_back(copy_instruction(keys, new_array(function, keys.type, keys.shape())));
    keys = parts.back().output;
  }
  View order = new_array(function, DataType::int32, {keys.size(1)});
  parts.push_back(plain_part(Iota{}, {}, order));
  order.layout = order.layout.broadcast_to(keys.shape());
  for (Merge pass{std::get<Sort>(sort.primitive).descending, 1};; pass.run = pass.kept) {
    const Index pair = 2 * pass.run;
    const Index length = order.size(1);
    pass.kept = std::min(pair, sort.output.size(1));
    if (length <= pair) {
      parts.push_back({pass, {keys, order}, sort.epilogue, sort.output, sort.nodes});
      return parts;
    }
    const Index left = length / pair * pass.kept + std::min(length % pair, pass.kept);
    parts.push_back(
        plain_part(pass, {keys, order}, new_array(function, DataType::int32, {keys.size(0), left})));
    order = parts.back().output;
  }
}

Passes suppress_in_batches(const Instruction& suppress, Function& function) {
  constexpr Index words_for_kept = 24;
  const View& boxes = suppress.inputs[0];
  const View& limits = suppress.inputs[1];
  Passes parts{filling(suppress.output, -1)};
  for (Index first = 0; first < boxes.size(1); first += Rivals::batch) {
    const View words = new_array(function, DataType::uint32,
                                 {boxes.size(0), std::min(Rivals::batch, boxes.size(1) - first),
                                  Rivals::batch_words + (first > 0 ? words_for_kept : 0)});
    parts.push_back(plain_part(Rivals{std::get<Suppress>(suppress.primitive).threshold, first},
                               {boxes, limits, suppress.output}, words));
    parts.push_back(plain_part(Admit{first}, {words, limits}, suppress.output));
  }
  return parts;
}

}  // namespace

std::vector<Instruction> in_parallel_parts(const Instruction& instruction, Function& function,
                                           const Tuning& tuning) {
  if (instruction.is<Scan>()) return scan_in_blocks(instruction, function, tuning);
  if (instruction.is<Find>()) return find_by_counting(instruction, function);
  if (instruction.is<Sort>()) return sort_by_merging(instruction, function);
  return instruction.is<Suppress>() ? suppress_in_batches(instruction, function) : Passes();
}

}  // namespace anygpu::detail
