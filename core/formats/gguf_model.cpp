#include "formats/gguf_model.hpp"

#include <limits>

#include "formats/gguf_blocks.hpp"
#include "formats/gguf_settings.hpp"
#include "formats/reading.hpp"

namespace anygpu::detail {
namespace gguf {
namespace {

constexpr Index token_axis = 2;

class DecoderWriter {
 public:
  explicit DecoderWriter(const File& file) : settings_(read_settings(file)), unused_(file.tensors) {}

  Model write() {
    const ValueId ids = model_.add_value();
    model_.inputs = {{"input_ids", DataType::int64, {{1, Dimension("tokens")}}}};
    model_.input_values = {ids};
    const auto embeddings = unused_.find("token_embd.weight");
    const Index vocabulary =
        embeddings == unused_.end() || embeddings->second.shape.empty() ? 1 : embeddings->second.shape[0];
    const Stored table = take("token_embd.weight", {vocabulary, settings_.width});
    ValueId x = add("token_embd", gguf_lookup_kind, {table.bytes, ids}, {{"type", table.type}});
    for (Index layer = 0; layer < settings_.layers; ++layer) x = block(x, layer);

    x = norm("output_norm", x, settings_.width);
    // Without a matrix of its own, the output is tied to the embeddings.
    const ValueId logits = unused_.contains("output.weight")
                               ? linear("output", x, settings_.width, vocabulary)
                               : product("output", x, table, vocabulary);
    model_.outputs = {{"logits", DataType::float32, {{1, 1, vocabulary}}}};
    model_.output_values = {logits};
    model_.context_length = settings_.context;
    if (!unused_.empty()) {
      fail<UnsupportedError>("the tensor '{}' is no part of the {} architecture as anygpu knows it",
                             unused_.begin()->first, settings_.architecture);
    }
    return std::move(model_);
  }

 private:
  struct Stored {
    ValueId bytes;
    Index type;
  };

  ValueId add(std::string name, std::string_view kind, std::vector<ValueId> inputs,
              Attributes attributes = {}) {
    Node& node = model_.nodes.emplace_back(std::string(kind), std::move(attributes), std::move(name));
    node.inputs = std::move(inputs);
    return node.outputs.emplace_back(model_.add_value());
  }

  ValueId integers(const Shape& values) {
    return model_.add_value(make_constant({std::ssize(values)}, values));
  }

  Stored take(const std::string& name, const Shape& shape) {
    const auto entry = unused_.extract(name);
    if (!entry) fail<ModelError>("the tensor '{}' is missing", name);
    try {
      const auto& [found, type, rest] = entry.mapped();
      if (found != shape || element_count(shape) == 0)
        fail<ModelError>("the file's keys give it the shape {}, but it has {}", describe(shape),
                         describe(found));
      const Shape rows{shape.size() == 1 ? 1 : shape[0], row_bytes(type, shape.back())};
      if (element_count(rows) > std::ssize(rest.text())) fail_damaged("it ends too soon; download it again");
      return {model_.add_value(
                  make_weight(DataType::uint8, rows, rest.part(rest.text().substr(0, element_count(rows))))),
              type};
    } catch (const Error&) {
      rethrow_within(fmt::format("tensor '{}'", name));
    }
  }

  std::vector<float> take_vector(const std::string& name, Index size) {
    const Stored stored = take(name, {size});
    std::vector<float> values(size);
    matrix_of(stored.type, model_.constants[stored.bytes])
        ->read(DataType::float32, reinterpret_cast<std::byte*>(values.data()));
    model_.constants[stored.bytes]->release();
    return values;
  }

  ValueId vector(const std::string& name, Index size) {
    return model_.add_value(make_constant({size}, take_vector(name, size)));
  }

  ValueId norm(const std::string& name, ValueId x, Index size) {
    return add(name, "RMSNormalization", {x, vector(name + ".weight", size)},
               {{"epsilon", settings_.epsilon}});
  }

  ValueId product(const std::string& name, ValueId x, const Stored& weights, Index outputs) {
    const ValueId y = add(name, gguf_product_kind, {x, weights.bytes}, {{"type", weights.type}});
    model_.nodes.back().spelling = "MatMul";
    const std::string bias = name + ".bias";
    return unused_.contains(bias) ? add(bias, "Add", {y, vector(bias, outputs)}) : y;
  }

  ValueId linear(const std::string& name, ValueId x, Index inputs, Index outputs) {
    return product(name, x, take(name + ".weight", {outputs, inputs}), outputs);
  }

  /// The cosines and sines of this run's positions, which follow the tokens in `past`.
  void add_turns(ValueId x, ValueId past) {
    const Rope& rope = settings_.rope;
    std::vector<float> frequencies = rope.frequencies();
    if (unused_.contains("rope_freqs.weight")) {
      const std::vector<float> slowing = take_vector("rope_freqs.weight", rope.turned / 2);
      for (std::size_t i = 0; i < slowing.size(); ++i) frequencies[i] /= slowing[i];
    }
    const auto size_of = [&](const char* name, ValueId value, Index axis) {
      return add(name, "Shape", {value}, {{"start", axis}, {"end", axis + 1}});
    };
    const ValueId first = size_of("rope.first", past, token_axis);
    const ValueId end = add("rope.end", "Add", {first, size_of("rope.count", x, 1)});
    ValueId positions = add("rope.positions", "Range", {first, end, integers({1})});
    positions = add("rope.column", "Reshape", {positions, integers({1, -1, 1})});
    const ValueId pairs = model_.add_value(make_constant({rope.turned / 2}, frequencies));
    const ValueId angles =
        add("rope.angles", "Mul", {add("rope.floats", "CastLike", {positions, pairs}), pairs});
    const auto table = [&](const std::string& name, const char* kind) {
      const ValueId values = add(name, kind, {angles});
      if (rope.magnitude == 1) return values;
      const auto magnitude = make_constant<float>({}, {static_cast<float>(rope.magnitude)});
      return add(name + ".scaled", "Mul", {values, model_.add_value(magnitude)});
    };
    cosines_ = table("rope.cos", "Cos");
    sines_ = table("rope.sin", "Sin");
  }

  /// Queries or keys.
  ValueId turned(const std::string& name, ValueId x, Index heads) {
    if (settings_.architecture == "qwen3") {
      x = add(name + ".heads", "Reshape", {x, integers({1, -1, heads, settings_.key_size})});
      x = norm(name + "_norm", x, settings_.key_size);
      x = add(name + ".joined", "Reshape", {x, integers({1, -1, heads * settings_.key_size})});
    }
    return add(name + ".rope", "RotaryEmbedding", {x, cosines_, sines_},
               {{"num_heads", heads},
                {"rotary_embedding_dim", settings_.rope.turned},
                {"interleaved", Index{settings_.architecture == "llama"}}});
  }

  ValueId add_cache(const std::string& name, Index size) {
    const Port port{name, DataType::float32, {{1, settings_.key_heads, Dimension("past"), size}}};
    return model_.own_caches.emplace_back(port, model_.add_value(), model_.add_value()).past;
  }

  ValueId attention(const std::string& name, ValueId x) {
    const Index width = settings_.width;
    const Index heads = settings_.heads;
    const Index key_heads = settings_.key_heads;
    const ValueId past_keys = add_cache(name + "_k.cache", settings_.key_size);
    const ValueId past_values = add_cache(name + "_v.cache", settings_.value_size);
    if (cosines_ == no_value) add_turns(x, past_keys);
    x = norm(name + "_norm", x, width);
    const ValueId queries = linear(name + "_q", x, width, heads * settings_.key_size);
    const ValueId keys = linear(name + "_k", x, width, key_heads * settings_.key_size);
    const ValueId values = linear(name + "_v", x, width, key_heads * settings_.value_size);
    const ValueId y = add(name, "Attention",
                          {turned(name + "_q", queries, heads), turned(name + "_k", keys, key_heads), values,
                           no_value, past_keys, past_values},
                          {{"is_causal", Index{1}}, {"q_num_heads", heads}, {"kv_num_heads", key_heads}});
    for (const OwnCache& cache : std::span(model_.own_caches).last(2))
      model_.nodes.back().outputs.push_back(cache.present);
    return y;
  }

  ValueId feed_forward(const std::string& name, ValueId x) {
    x = norm(name + "_norm", x, settings_.width);
    const ValueId gate =
        add(name + "_silu", "Swish", {linear(name + "_gate", x, settings_.width, settings_.hidden)});
    const ValueId gated =
        add(name + "_gated", "Mul", {gate, linear(name + "_up", x, settings_.width, settings_.hidden)});
    return linear(name + "_down", gated, settings_.hidden, settings_.width);
  }

  ValueId last_token(const std::string& name, ValueId x) {
    return add(name, "Slice",
               {x, integers({-1}), integers({std::numeric_limits<Index>::max()}), integers({1})});
  }

  ValueId block(ValueId x, Index layer) {
    const std::string name = fmt::format("blk.{}.", layer);
    ValueId heads = attention(name + "attn", x);
    // Only the last token's logits are wanted.
    if (layer + 1 == settings_.layers) {
      heads = last_token(name + "attn.last", heads);
      x = last_token(name + "last", x);
    }
    const Index size = settings_.heads * settings_.value_size;
    x = add(name + "attn_sum", "Add", {x, linear(name + "attn_output", heads, size, settings_.width)});
    return add(name + "ffn_sum", "Add", {x, feed_forward(name + "ffn", x)});
  }

  Settings settings_;
  std::map<std::string, Tensor> unused_;
  Model model_;
  ValueId cosines_ = no_value;
  ValueId sines_ = no_value;
};

}  // namespace
}  // namespace gguf

Model read_gguf_model(const SharedBytes& bytes, const std::optional<std::filesystem::path>& path) {
  const gguf::File file = gguf::read_file(bytes, path);
  Model model = gguf::DecoderWriter(file).write();
  model.read_metadata = [owner = file.bytes, keys = file.keys] {
    Metadata metadata;
    for (const auto& [key, value] : keys) metadata.emplace(key, value.decoded());
    return metadata;
  };
  bytes.release_pages();
  return model;
}

}  // namespace anygpu::detail
