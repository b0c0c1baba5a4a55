#include "provider.hpp"

#include <algorithm>
#include <cctype>

#include "excerpt.hpp"
#include "fused_node.hpp"
#include "partitions.hpp"

namespace anygpu::ort {
namespace {

/// They arrive among the session's entries, as "ep.<provider>.<name>" in lower case.
std::map<std::string, std::string> own_options(const OrtSessionOptions* options) {
  std::string prefix = std::string("ep.") + provider_name + '.';
  std::ranges::transform(prefix, prefix.begin(), [](unsigned char letter) { return std::tolower(letter); });
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(options, &entries));
  std::map<std::string, std::string> own;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(prefix)) own[key.substr(prefix.size())] = value;
  }
  return own;
}

}  // namespace

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger, DeviceMemory& memory)
    : OrtEp{ORT_API_VERSION},
      logger_(logger),
      offload_(own_options(options),
               [this](const std::string& message) { log(ORT_LOGGING_LEVEL_WARNING, message); }),
      memory_(memory) {
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return catching([&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** partitions, const OrtNode** nodes, std::size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    return catching([&] {
      auto& provider = *static_cast<Provider*>(self);
      std::vector<std::unique_ptr<FusedNode>> made(count);
      for (std::size_t i = 0; i < count; ++i) {
        made[i] = std::make_unique<FusedNode>(Ort::ConstGraph(partitions[i]), Ort::ConstNode(nodes[i]),
                                              provider.offload_, provider.memory_);
      }
      for (std::size_t i = 0; i < count; ++i) results[i] = made[i].release();
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** nodes, std::size_t count) noexcept {
    for (OrtNodeComputeInfo* node : std::span(nodes, count)) delete static_cast<FusedNode*>(node);
  };
}

void Provider::log(OrtLoggingLevel level, const std::string& message) const {
  if (level >= logger_.GetLoggingSeverityLevel())
    const Ort::Status ignored =
        logger_.LogMessage(level, ORT_TSTR("anygpu"), 0, provider_name, message.c_str());
}

Support Provider::support_for(Ort::ConstGraph graph, Ort::ConstNode node) const {
  try {
    return offload_.query(excerpt_of(graph, {&node, 1}, outputs_of(node)));
  } catch (const Ort::Exception& error) {
    return {Support::unsupported, error.what()};
  }
}

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) const {
  // Subgraphs are offered first. One whose node will be claimed whole must be left as it is.
  const Ort::ConstNode parent = graph.GetParentNode();
  if (parent && support_for(graph, parent).status == Support::supported) return;

  const std::vector<Ort::ConstNode> nodes = graph.GetNodes();
  std::vector<bool> is_claimed(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].GetEpName().empty())
      continue;  // It is another provider's, or a partition from an earlier call.
    const auto [status, reason] = support_for(graph, nodes[i]);
    is_claimed[i] = status == Support::supported;
    if (!is_claimed[i])
      log(ORT_LOGGING_LEVEL_INFO, "leaving '" + nodes[i].GetName() + "' to ONNX Runtime: " + reason);
  }
  // The partitions keep their own weights, so ONNX Runtime may free its copies.
  const OrtNodeFusionOptions fusion{.ort_version_supported = ORT_API_VERSION,
                                    .drop_constant_initializers = true};
  for (const std::vector<const OrtNode*>& members : partitions_of(nodes, is_claimed)) {
    Ort::ThrowOnError(
        Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, members.data(), members.size(), &fusion));
  }
}

}  // namespace anygpu::ort
