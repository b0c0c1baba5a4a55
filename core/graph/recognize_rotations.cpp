#include <utility>

#include "graph/matcher.hpp"
#include "graph/simplify.hpp"

namespace anygpu::detail {

// Matches x * cosines + concat(-slice(x), slice(x)) * sines, in the order in which Hugging Face's models
// write it.
void recognize_rotations(Model& model, Absorbed& absorbed) {
  const Matcher match(model);
  for (Node& sum : model.nodes) {
    if (sum.kind != "Add") continue;
    const Node* straight = match.made_by("Mul", sum.inputs[0]);
    const Node* crossed = match.made_by("Mul", sum.inputs[1]);
    const Node* swapped = straight && crossed ? match.made_by("Concat", crossed->inputs[0]) : nullptr;
    if (!swapped || swapped->inputs.size() != 2 || swapped->inputs[1] == no_value) continue;
    const Node* negation = match.made_by("Neg", swapped->inputs[0]);
    const Node* first = match.made_by("Slice", swapped->inputs[1]);
    const ValueId cosines = first ? Matcher::other_than(first->inputs[0], *straight) : no_value;
    if (!negation || cosines == no_value) continue;

    for (const Node* part : {straight, crossed, swapped, negation})
      absorbed[part->outputs[0]] = sum.outputs[0];
    sum.spelling = std::exchange(sum.kind, rotation_kind);
    sum.attributes = swapped->attributes;
    sum.inputs = {first->inputs[0], cosines, crossed->inputs[1], swapped->inputs[1], negation->inputs[0]};
  }
}

}  // namespace anygpu::detail
