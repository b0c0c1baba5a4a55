#pragma once

#include "anygpu/session.hpp"
#include "api/kept_state.hpp"

// What is known of a decoder from the names that exporters give its ports.
namespace anygpu::detail {

/// How many tokens `input_ids` or `inputs_embeds` brings.
std::optional<Index> fed_token_count(const NamedData& feed);

/// Adds the mask, the positions and the branch that the model takes and the feed leaves out, for tokens that
/// follow `past` others. Throws InputError for a mask that does not cover them all.
NamedData with_usual_inputs(NamedData feed, const std::vector<Port>& ports, Index past);

/// A feed of one token of zeros, to follow this one.
NamedData next_token_like(NamedData feed);

/// Runs a long prompt in pieces, so that its intermediate tensors stay small. A failure leaves the state as
/// it was.
std::vector<RunValue> run_in_pieces(KeptState& state, const Model& model, Interpreter& interpreter,
                                    std::vector<RunValue> arguments, std::optional<Index> tokens);

}  // namespace anygpu::detail
