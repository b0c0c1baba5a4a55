// The variant and the work split of kernels/rotary.cl.
#include "select/rotate_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "select/launch_builder.hpp"

namespace anygpu::detail {
namespace {

constexpr std::size_t most_parts = 3;

using Parts = std::vector<const Instruction*>;

Parts rotations_in(const Instruction& rotation) {
  Parts parts{&rotation};
  for (const Instruction& companion : rotation.companions) parts.push_back(&companion);
  return parts;
}

const Rotate& how_of(const Instruction* part) { return std::get<Rotate>(part->primitive); }

const Instruction* first_that_turns(const Parts& parts) {
  const auto found =
      std::ranges::find_if(parts, [](const Instruction* part) { return how_of(part).turned > 0; });
  return found == parts.end() ? nullptr : *found;
}

const Instruction* first_that_appends(const Parts& parts) {
  const auto found = std::ranges::find_if(
      parts, [](const Instruction* part) { return how_of(part).position_offset.has_value(); });
  return found == parts.end() ? nullptr : *found;
}

std::span<const View> tables_of(const Instruction* part) {
  return std::span(part->inputs).subspan(how_of(part).cosines_input(), 2);
}

/// The parts of a launch have the same tokens, angles and positions, and none reads what another writes.
bool may_share(const Parts& parts, const Capabilities& capabilities) {
  const Instruction* const next = parts.back();
  const Instruction* const turner = first_that_turns(parts);
  const Instruction* const appender = first_that_appends(parts);
  const Rotate& how = how_of(next);
  if (how.turned > 0 &&
      (how.turned != how_of(turner).turned || how.is_interleaved != how_of(turner).is_interleaved ||
       !std::ranges::equal(tables_of(next), tables_of(turner))))
    return false;
  if (how.position_offset && (how.position_offset != how_of(appender).position_offset ||
                              next->inputs.back() != appender->inputs.back()))
    return false;
  Index bindings = (turner ? 2 : 0) + (appender ? 1 : 0);
  for (const Instruction* part : parts) {
    bindings += how_of(part).epsilon ? 3 : 2;
    const auto is_alike = [&](Index axis) {
      return part->inputs[0].size(axis) == next->inputs[0].size(axis);
    };
    const bool touches = std::ranges::count(next->inputs, part->output.storage, &View::storage) > 0 ||
                         part->output.storage == next->output.storage;
    if (!is_alike(0) || !is_alike(1) || !is_alike(3) || (part != next && touches)) return false;
  }
  return parts.size() <= most_parts && bindings <= capabilities.max_bindings;
}

}  // namespace

void share_rotation_launches(std::span<Legalized> instructions) {
  Legalized* leader = nullptr;
  for (Legalized& next : instructions) {
    if (next.parts.size() != 1 || !next.parts[0].is<Rotate>() || next.target->capabilities.is_reference) {
      leader = nullptr;
      continue;
    }
    Parts parts = leader ? rotations_in(leader->parts[0]) : Parts();
    parts.push_back(next.parts.data());
    if (leader && leader->target == next.target && may_share(parts, next.target->capabilities)) {
      leader->parts[0].companions.push_back(std::move(next.parts[0]));
      next.parts.clear();
    } else {
      leader = &next;
    }
  }
}

Step rotate_launch(const Instruction& rotation, const Function& function, const Target& target) {
  const Parts parts = rotations_in(rotation);
  const View& first = rotation.inputs[0];
  LaunchBuilder launch("rotary", rotation, function, target);
  std::string all_parts;
  std::string normalized_parts;
  Index heads = 0;
  for (std::size_t i = 0; const Instruction* part : parts) {
    const Rotate& how = how_of(part);
    const auto own = [&](std::string_view name) { return fmt::format("{}{}", name, i); };
    launch.input(own("x"), part->inputs[0]);
    if (i > 0) launch.output(own("y"), part->output);
    if (how.epsilon) {
      launch.input(own("gains"), part->inputs[1]);
      launch.float_param(own("epsilon"), *how.epsilon);
      normalized_parts += fmt::format(" X({}, {}, {})", i, own("gains"), own("epsilon"));
    }
    launch.param(own("first_head"), std::exchange(heads, heads + part->inputs[0].size(2)));
    launch.param(own("heads"), part->inputs[0].size(2));
    launch.param(own("room"), part->output.size(1));
    all_parts += fmt::format(" X({}, {}, {}, {:d}, {:d})", i, own("x"), i > 0 ? own("y") : "y",
                             how.turned > 0, how.position_offset.has_value());
    ++i;
  }
  launch.define("PART_COUNT", std::ssize(parts));  // Only to name the variant.
  launch.define_code("FOR_PARTS", all_parts, "(X)");
  launch.define_code("FOR_NORMALIZED_PARTS", normalized_parts, "(X)");

  const Instruction* const turner = first_that_turns(parts);
  const Index half = turner ? how_of(turner).turned / 2 : 0;
  launch.define("TURNS", turner != nullptr);
  launch.define("INTERLEAVED", turner && how_of(turner).is_interleaved);
  launch.param("half_turned", half);
  if (turner) {
    launch.input("cosines", tables_of(turner)[0]);
    launch.input("sines", tables_of(turner)[1]);
    launch.param("second_angles", tables_of(turner)[0].size(-1) - half);
  }
  const Instruction* const appender = first_that_appends(parts);
  launch.define("APPENDS", appender != nullptr);
  if (appender) {
    launch.scalar_input("positions", appender->inputs.back(), 1);
    launch.param("position_offset", how_of(appender).position_offset.value_or(0));
  }

  const Index lanes = target.tuning.lanes;
  const Index turning_steps = ceil_div(half, lanes);
  const Index steps = turning_steps + ceil_div(first.size(-1) - 2 * half, 2 * lanes);
  const Index items_per_head = target.tuning.is_one_core() && target.capabilities.has_pointers ? 1 : steps;
  launch.param("turning_steps", turning_steps);
  launch.param("steps", steps);
  launch.divisor("items_per_head", items_per_head);
  launch.divisor("all_heads", heads);
  launch.divisor("tokens", first.size(1));
  constexpr Index margin = 64;
  return launch.finish(first.size(0) * first.size(1) * heads * items_per_head, first.size(-1) + margin);
}

}  // namespace anygpu::detail
