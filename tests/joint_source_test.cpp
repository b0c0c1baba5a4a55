#if ANYGPU_WITH_OPENCL
#include <map>

#include "api/access.hpp"
#include "conform/cases.hpp"
#include "kernel_cover.hpp"
#include "select/select.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

/// One launch of each kernel file that the primitives reach on a desktop GPU.
std::map<std::string, Launch> launch_of_each_kernel(Capabilities capabilities) {
  capabilities.processor = Processor::desktop_gpu;
  Target target{capabilities};
  // So that Winograd and blocks pay for small images.
  target.tuning.launch_cost = target.tuning.weight_cost = target.tuning.transform_cost = 0;
  target.tuning.least_blocks = 0;
  std::vector<conform::Spec> specs;
  for (const auto specs_of : {conform::primitive_specs, conform::attention_specs, conform::pad_specs,
                              conform::index_specs, conform::decoder_specs})
    std::ranges::copy(specs_of(), std::back_inserter(specs));
  std::map<std::string, Launch> launches;
  for (const conform::Spec& spec : specs) {
    conform::Fixture fixture(conform::Arrangement::dense, 1);
    const Instruction instruction = spec.make(fixture);
    if (refusal(instruction, fixture.function, target)) continue;
    for (const Step& step : select(instruction, fixture.function, target)) {
      const auto& launch = std::get<Launch>(step.work);
      launches.try_emplace(launch.kernel.name, launch);
    }
  }
  return launches;
}

class JointSource : public test::PerDevice {};
ANYGPU_ON_OPENCL(JointSource);

// A function or a type that a kernel file does not list with OWN() is defined twice here.
TEST_P(JointSource, TwoVariantsOfEveryKernelBuildAsOneProgram) {
  const BackendPtr backend = Access::backend(device);
  std::vector<Launch> launches;
  for (auto [name, launch] : launch_of_each_kernel(backend->capabilities())) {
    for (const char* copy : {"FIRST_COPY", "SECOND_COPY"}) {
      launch.kernel.settings.push_back({copy, "1"});
      launches.push_back(launch);
    }
  }
  ASSERT_GE(launches.size(), 2U * 25) << "all the kernel files but peak.cl";

  EXPECT_NO_THROW(test::compile_together(launches, *backend));
}

}  // namespace
}  // namespace anygpu::detail
#endif
