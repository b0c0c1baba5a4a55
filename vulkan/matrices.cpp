#include "matrices.hpp"

#include <glslang/build_info.h>

#include <bit>

#include "device/drivers.hpp"

namespace anygpu::detail::vulkan {

#if defined(VK_KHR_cooperative_matrix) && GLSLANG_VERSION_MAJOR >= 13
bool is_built_with_matrices() { return true; }

void find_matrices(const vk::raii::PhysicalDevice& physical, Capabilities& capabilities) {
  using enum vk::ComponentTypeKHR;
  // The shader fetches eight elements at a time, and sizes its blocks in powers of two.
  const auto suits = [](std::uint32_t side) { return side >= 8 && side <= 64 && std::has_single_bit(side); };
  for (const auto& offer : physical.getCooperativeMatrixPropertiesKHR()) {
    if (offer.scope != vk::ScopeKHR::eSubgroup || offer.saturatingAccumulation == VK_TRUE ||
        offer.AType != offer.BType || offer.CType != offer.ResultType || !suits(offer.MSize) ||
        !suits(offer.NSize) || !suits(offer.KSize))
      continue;
    // Drivers list their best shapes first.
    const auto take = [&](MatrixShape& shape, vk::ComponentTypeKHR factors, vk::ComponentTypeKHR sums) {
      if (shape.rows == 0 && offer.AType == factors && offer.CType == sums)
        shape = {static_cast<int>(offer.MSize), static_cast<int>(offer.NSize), static_cast<int>(offer.KSize)};
    };
    take(capabilities.f16_matrices, eFloat16, eFloat32);
    take(capabilities.byte_matrices, eSint8, eSint32);
  }
}
#else
bool is_built_with_matrices() { return false; }

void find_matrices(const vk::raii::PhysicalDevice&, Capabilities&) {}
#endif

}  // namespace anygpu::detail::vulkan
