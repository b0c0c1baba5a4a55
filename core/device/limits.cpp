#include "device/limits.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "device/family.hpp"
#include "os/environment.hpp"

namespace anygpu::detail {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

struct Profile {
  std::string_view name;
  Processor processor;
  int cores;
  int group_size;
  Index shared_kibibytes;
  int bindings;
  std::uint64_t binding_mebibytes;
  std::size_t binding_alignment;
  std::uint64_t buffer_mebibytes;
  Index texels;
  bool has_subgroup_sums;
  bool has_byte_dots;
  bool has_64_bits;
  bool has_narrow_stores;
};

// From the Vulkan specification's required limits and from gpuinfo.org's reports. What those leave open takes
// the specification's floor, as does the count of groups on an axis.
constexpr Profile profiles[] = {
    {"minimum", Processor::desktop_gpu, 60, 128, 16, 4, 128, 256, 1024, 1 << 16, false, false, false, false},
    {"mali-g52", Processor::mali, 2, 384, 32, 35, 256, 64, 3481, 1 << 16, false, true, false, true},
    {"mali-g610", Processor::mali, 4, 1024, 32, 500'000, 256, 64, 11366, 1 << 16, true, true, false, true},
    {"adreno-660", Processor::adreno, 3, 1024, 32, 524'288, 512, 64, 1024, 1 << 27, true, false, false,
     false},
    {"adreno-740", Processor::adreno, 6, 1024, 32, 1 << 24, 128, 64, 1024, 1 << 27, true, true, false, true},
    {"desktop", Processor::desktop_gpu, 60, 1024, 48, 1 << 20, 4096, 64, 4096, 1 << 27, true, true, true,
     true},
};

template <class T>
void lower_to(T& value, std::type_identity_t<T> most) {
  value = std::min(value, most);
}

}  // namespace

std::string limits_profile() { return os::environment("ANYGPU_LIMITS").value_or(""); }

Capabilities limited(Capabilities capabilities, std::string_view profile) {
  if (profile.empty()) return capabilities;
  const Profile* limits = std::ranges::find(profiles, profile, &Profile::name);
  if (limits == std::end(profiles)) {
    std::vector<std::string_view> names;
    std::ranges::transform(profiles, std::back_inserter(names), &Profile::name);
    fail<InputError>("ANYGPU_LIMITS: expected one of {}, found '{}'", fmt::join(names, ", "), profile);
  }
  DeviceInfo& info = capabilities.info;
  info.name += fmt::format(" as {}", profile);
  lower_to(info.has_int64, limits->has_64_bits);
  lower_to(info.has_float64, limits->has_64_bits);
  lower_to(info.max_buffer_bytes, limits->buffer_mebibytes * mebibyte);
  lower_to(info.max_group_size, limits->group_size);
  capabilities.processor = limits->processor;
  info.family = family_name(limits->processor);
  capabilities.cores = limits->cores;
  capabilities.vector_lanes = 4;
  capabilities.divides_exactly = false;
  lower_to(capabilities.max_bindings, limits->bindings);
  lower_to(capabilities.max_binding_bytes, limits->binding_mebibytes * mebibyte);
  capabilities.binding_alignment = std::max(capabilities.binding_alignment, limits->binding_alignment);
  lower_to(capabilities.max_shared_bytes, limits->shared_kibibytes * 1024);
  lower_to(capabilities.max_texels, limits->texels);
  lower_to(capabilities.max_textured_bytes, info.max_buffer_bytes);
  lower_to(capabilities.max_groups_per_axis, 65535);
  lower_to(capabilities.has_subgroup_sums, limits->has_subgroup_sums);
  // OpenCL always has them.
  if (!capabilities.has_pointers) lower_to(capabilities.has_narrow_stores, limits->has_narrow_stores);
  if (!limits->has_byte_dots) capabilities.byte_dots = Feature::absent;
  if (profile == "minimum") capabilities.has_f16_math = false;
  if (profile != "desktop") capabilities.f16_matrices = capabilities.byte_matrices = {};
  capabilities.has_library_gemm = nullptr;
  return capabilities;
}

void check_limit(std::string_view what, std::uint64_t found, std::uint64_t most,
                 const Capabilities& capabilities) {
  if (found > most)
    fail<DeviceError>("{}: a kernel is beyond the device's limits: expected at most {} {}, found {}",
                      capabilities.info.id, most, what, found);
}

void check_limits(const Launch& launch, std::span<const BufferRange> ranges,
                  const Capabilities& capabilities) {
  const auto check = [&](std::string_view what, std::uint64_t found, std::uint64_t most) {
    check_limit(what, found, most, capabilities);
  };
  check("work-items in a group", launch.group_size, capabilities.info.max_group_size);
  check("groups on an axis", std::ranges::max(launch.groups), capabilities.max_groups_per_axis);
  check("bindings", launch.bindings.size(), capabilities.max_bindings);
  const bool has_longs = capabilities.info.has_int64 || capabilities.info.has_float64;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Launch::Binding& binding = launch.bindings[i];
    check("bytes in a binding", binding.bytes, capabilities.max_binding_bytes);
    check("bytes in an element", size_of(binding.form), has_longs ? 8 : 4);
    check("bytes between a binding and its alignment",
          (ranges[i].offset + binding.first_byte) % capabilities.binding_alignment, 0);
    if (binding.texel_lanes > 0)
      check("texels", binding.bytes / size_of(binding.form) / binding.texel_lanes, capabilities.max_texels);
  }
}

}  // namespace anygpu::detail
