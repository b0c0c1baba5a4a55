#if ANYGPU_WITH_VULKAN
#include <fstream>
#include <sstream>

#include "../vulkan/glsl.hpp"
#include "../vulkan/spirv.hpp"
#include "api/access.hpp"
#include "device/limits.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

TEST(Vulkan, AShaderBeyondAProfileIsAnError) {
  const Capabilities own = Access::backend(Device("vulkan"))->capabilities();
  const auto refused = [&](const std::string& text, const char* reason) {
    const std::vector<std::uint32_t> spirv = vulkan::compile_glsl("#version 450\n" + text);
    EXPECT_NO_THROW(vulkan::check_spirv(spirv, own));
    EXPECT_THAT([&] { vulkan::check_spirv(spirv, limited(own, "minimum")); },
                test::throws<DeviceError>(reason));
  };
  refused("shared double x; void main() { x = 1; }", "a shader needs float64");
  refused("shared vec4 x[32][32]; shared int y; void main() { x[0][0].x = y; }",
          "shared memory, found 16388");
}

// The loader passes over a missing layer in silence, which would look like a clean run.
TEST(Vulkan, TheValidationLayerIsLoaded) {
  if (!std::getenv("VK_INSTANCE_LAYERS")) GTEST_SKIP() << "ctest turns the layer on";
  const Device device("vulkan");
  std::stringstream libraries;
  libraries << std::ifstream("/proc/self/maps").rdbuf();
  EXPECT_NE(libraries.str().find("libVkLayer_khronos_validation"), std::string::npos);
}

}  // namespace
}  // namespace anygpu::detail
#endif
