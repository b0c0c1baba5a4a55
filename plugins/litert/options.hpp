#pragma once

#include "formats/tflite_params.hpp"
#include "table.hpp"

namespace anygpu::litert {

/// Writes a subgraph that the options name by LiteRT's index, and returns its own.
using WriteGraph = std::function<std::int32_t(int index, detail::tflite::Param::Kind role)>;

/// Fills the schema's table of a builtin's options from LiteRT's struct. `rank` is that of its first input.
/// Throws UnsupportedError for a member that no file could have given.
void write_options(Table& table, const detail::tflite::Params& layout, const std::byte* params,
                   std::size_t rank, const WriteGraph& write_graph);

}  // namespace anygpu::litert
