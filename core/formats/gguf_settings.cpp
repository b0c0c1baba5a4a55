#include "formats/gguf_settings.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "formats/reading.hpp"

namespace anygpu::detail::gguf {
namespace {

constexpr std::string_view architectures[] = {"llama", "qwen2", "qwen3"};

std::string text_at(const File& file, const std::string& key, std::string_view fallback) {
  const auto found = file.keys.find(key);
  if (found == file.keys.end()) return std::string(fallback);
  MetadataValue stored = found->second.decoded();
  if (auto* text = std::get_if<std::string>(&stored.value)) return std::move(*text);
  fail_damaged("the key '{}' is not text", key);
}

/// The keys under the architecture's name. It remembers which have been handled.
class Keys {
 public:
  Keys(const File& file, const std::string& architecture) : file_(file), prefix_(architecture + '.') {}

  double number(std::string_view name, std::optional<double> fallback = {}) {
    const std::string key = handled(name);
    const auto found = file_.keys.find(key);
    if (found == file_.keys.end()) {
      if (!fallback) fail<ModelError>("the required key '{}' is missing", key);
      return *fallback;
    }
    const MetadataValue stored = found->second.decoded();
    const double value = number_in(stored, key);
    if (!std::isfinite(value) || value < 0) fail_damaged("the key '{}' is {}", key, value);
    return value;
  }

  Index size(std::string_view name, std::optional<double> fallback = {}) {
    const double value = number(name, fallback);
    if (value < 1 || value > 0x1p30 || value != std::floor(value))
      fail_damaged("the key '{}{}' is {}, which is no size", prefix_, name, value);
    return static_cast<Index>(value);
  }

  std::string text(std::string_view name, std::string_view fallback) {
    return text_at(file_, handled(name), fallback);
  }

  void ignore(std::string_view name) { handled(name); }

  /// For a feature that anygpu lacks, and that this value turns off.
  void require(std::string_view name, double neutral) {
    if (static_cast<float>(number(name, neutral)) != static_cast<float>(neutral))
      refuse(prefix_ + std::string(name));
  }

  void refuse_the_rest() const {
    for (const auto& [key, value] : file_.keys) {
      const bool changes_the_network =
          key.starts_with(prefix_) || key.starts_with("adapter.") || key.starts_with("prism.");
      if (changes_the_network && !handled_.contains(key)) refuse(key);
    }
  }

 private:
  [[noreturn]] static void refuse(std::string_view key) {
    fail<UnsupportedError>("the key '{}' would change the model's results, and is not supported", key);
  }

  /// Some writers repeat a size for each layer.
  static double number_in(const MetadataValue& stored, const std::string& key) {
    if (const auto* whole = std::get_if<Index>(&stored.value)) return static_cast<double>(*whole);
    if (const auto* real = std::get_if<double>(&stored.value)) return *real;
    if (const auto* flag = std::get_if<bool>(&stored.value)) return *flag;
    const auto* list = std::get_if<std::vector<MetadataValue>>(&stored.value);
    if (!list || list->empty()) fail_damaged("the key '{}' is not a number", key);
    const double first = number_in(list->front(), key);
    for (const MetadataValue& item : std::span(*list).subspan(1)) {
      if (number_in(item, key) != first)
        fail<UnsupportedError>("the key '{}' differs from layer to layer, which is not supported", key);
    }
    return first;
  }

  std::string handled(std::string_view name) { return *handled_.insert(prefix_ + std::string(name)).first; }

  const File& file_;
  std::string prefix_;
  std::set<std::string, std::less<>> handled_;
};

Rope read_rope(Keys& keys, const Settings& settings) {
  Rope rope{keys.size("rope.dimension_count", settings.key_size), keys.number("rope.freq_base", 10'000)};
  if (rope.turned % 2 != 0 || rope.turned > settings.key_size || rope.base <= 1) {
    fail_damaged("its rotary embedding turns {} of a head's {} elements, with the base {}", rope.turned,
                 settings.key_size, rope.base);
  }
  const std::string scaling = keys.text("rope.scaling.type", "linear");
  if (scaling != "none" && scaling != "linear" && scaling != "yarn") {
    fail<UnsupportedError>(
        "the key '{}.rope.scaling.type' is '{}', and only none, linear and yarn are supported",
        settings.architecture, scaling);
  }
  const double factor = keys.number("rope.scaling.factor", keys.number("rope.scale_linear", 0));
  if (scaling != "none" && factor > 0) rope.stretch = factor;
  rope.is_yarn = scaling == "yarn";
  rope.magnitude = keys.number("rope.scaling.attn_factor", 1);
  if (rope.is_yarn && rope.stretch > 1) rope.magnitude *= 1 + 0.1 * std::log(rope.stretch);
  rope.trained_context = keys.size("rope.scaling.original_context_length", settings.context);
  rope.fast_turns = keys.number("rope.scaling.yarn_beta_fast", rope.fast_turns);
  rope.slow_turns = keys.number("rope.scaling.yarn_beta_slow", rope.slow_turns);
  return rope;
}

void refuse_other_features(Keys& keys, const Settings& settings) {
  for (const char* name : {"vocab_size", "tensor_data_layout", "rope.scaling.finetuned"}) keys.ignore(name);
  for (const char* name :
       {"expert_count", "expert_used_count", "expert_group_count", "expert_group_used_count", "pooling_type",
        "attention.max_alibi_bias", "attention.clamp_kqv", "rope.scaling.yarn_log_multiplier"})
    keys.require(name, 0);
  keys.require("attention.causal", 1);
  keys.require("attention.scale", 1 / std::sqrt(static_cast<double>(settings.key_size)));
  // The file does not say which layers a shorter window is for.
  if (keys.number("attention.sliding_window", 0) < static_cast<double>(settings.context))
    keys.require("attention.sliding_window", 0);
  keys.refuse_the_rest();
}

}  // namespace

std::vector<float> Rope::frequencies() const {
  const auto size = static_cast<double>(turned);
  const auto pair_that_turns = [&](double turns) {
    return size / 2 * std::log(static_cast<double>(trained_context) / (2 * std::numbers::pi * turns)) /
           std::log(base);
  };
  const double last_kept = std::max(std::floor(pair_that_turns(fast_turns)), 0.0);
  const double first_stretched = std::min(std::ceil(pair_that_turns(slow_turns)), size - 1);
  std::vector<float> result(turned / 2);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const auto pair = static_cast<double>(i);
    const double ramp = (pair - last_kept) / std::max(first_stretched - last_kept, 1e-3);
    const double stretched = is_yarn ? std::clamp(ramp, 0.0, 1.0) : 1;
    result[i] = static_cast<float>(std::pow(base, -2 * pair / size) * std::lerp(1, 1 / stretch, stretched));
  }
  return result;
}

Settings read_settings(const File& file) {
  Settings settings{text_at(file, "general.architecture", "")};
  if (settings.architecture.empty()) fail<ModelError>("the required key 'general.architecture' is missing");
  if (std::ranges::count(architectures, settings.architecture) == 0) {
    fail<UnsupportedError>("the architecture '{}' is not supported, only {}", settings.architecture,
                           fmt::join(architectures, ", "));
  }
  if (const std::string type = text_at(file, "general.type", "model"); type != "model")
    fail<UnsupportedError>("the key 'general.type' is '{}', and only a whole model is supported", type);
  Keys keys(file, settings.architecture);
  settings.context = keys.size("context_length");
  settings.width = keys.size("embedding_length");
  settings.hidden = keys.size("feed_forward_length");
  settings.layers = keys.size("block_count");
  settings.heads = keys.size("attention.head_count");
  settings.key_heads = keys.size("attention.head_count_kv", settings.heads);
  settings.key_size = keys.size("attention.key_length", settings.width / settings.heads);
  settings.value_size = keys.size("attention.value_length", settings.width / settings.heads);
  settings.epsilon = static_cast<float>(keys.number("attention.layer_norm_rms_epsilon"));
  if (settings.heads % settings.key_heads != 0) {
    fail_damaged("its {} heads cannot share {} key and value heads evenly", settings.heads,
                 settings.key_heads);
  }
  constexpr Index largest_head = 1 << 16;
  if (settings.key_size > largest_head) fail_damaged("its heads have {} elements", settings.key_size);
  settings.rope = read_rope(keys, settings);
  refuse_other_features(keys, settings);
  return settings;
}

}  // namespace anygpu::detail::gguf
