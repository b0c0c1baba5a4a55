#include "identities.hpp"

#include <array>
#include <vector>

#include "replays.hpp"

namespace spy {
namespace {

constexpr cl_device_type gpu = CL_DEVICE_TYPE_GPU;
constexpr cl_device_fp_config float_basics = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_INF;

// A phone's Mali-G610. The names, the id, the versions, the memory and the floats are those in
// https://github.com/hominoids/sgminer-arm/issues/12. The rest is from the same GPU in an RK3588:
// https://github.com/clouetb/clouetb.github.io, posts/running-llama3-on-the-gpu-of-a-rk1-turing-pi.rst
Identity mali_g610() {
  return {{
      {CL_PLATFORM_NAME, "ARM Platform"},
      {CL_PLATFORM_VENDOR, "ARM"},
      {CL_DEVICE_TYPE, gpu},
      {CL_DEVICE_NAME, "Mali-G610 MC6 r0p0"},
      {CL_DEVICE_VENDOR, "ARM"},
      {CL_DEVICE_VENDOR_ID, cl_uint{0xa8670000}},
      {CL_DEVICE_VERSION, "OpenCL 3.0 v1.r32p1-01eac0.54329dee8f160f288c574caaf67bbe3f"},
      // These four were not seen. They follow from the name and the version above as they do on other Malis.
      {CL_PLATFORM_VERSION, "OpenCL 3.0 v1.r32p1-01eac0.54329dee8f160f288c574caaf67bbe3f"},
      {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 3.0 v1.r32p1-01eac0.54329dee8f160f288c574caaf67bbe3f"},
      {CL_DRIVER_VERSION, "3.0"},
      {CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{6}},

      {CL_DEVICE_PROFILE, "FULL_PROFILE"},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t{1024}},
      {CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array<size_t, 3>{1024, 1024, 1024}},
      {CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t{16}},
      {CL_DEVICE_MAX_PARAMETER_SIZE, size_t{1024}},
      {CL_DEVICE_LOCAL_MEM_TYPE, cl_uint{CL_GLOBAL}},
      {CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{32768}},
      {CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{7797280768}},
      {CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{7797280768}},
      {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, size_t{65536}},
      {CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint{1024}},
      {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_TRUE}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, cl_uint{16}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, cl_uint{8}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, cl_uint{4}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, cl_uint{2}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, cl_uint{8}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, cl_uint{4}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, cl_uint{0}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, cl_uint{4}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, cl_uint{2}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, cl_uint{2}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, cl_uint{0}},
      {CL_DEVICE_SINGLE_FP_CONFIG, float_basics | CL_FP_DENORM | CL_FP_ROUND_TO_ZERO | CL_FP_FMA},
      {CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config{0}},
      // Without those for other APIs, 2D and 3D images and debugging.
      {CL_DEVICE_EXTENSIONS,
       "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
       "cl_khr_local_int32_base_atomics "
       "cl_khr_local_int32_extended_atomics cl_khr_byte_addressable_store cl_khr_int64_base_atomics "
       "cl_khr_int64_extended_atomics cl_khr_fp16 cl_khr_icd cl_khr_subgroups cl_khr_priority_hints "
       "cl_khr_create_command_queue cl_arm_core_id cl_arm_non_uniform_work_group_size cl_arm_import_memory "
       "cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8 "
       "cl_arm_integer_dot_product_accumulate_saturate_int8 cl_arm_scheduling_controls"},
  }};
}

// The Adreno 650 in https://github.com/xmrig/xmrig/issues/2383, but for two values in which other Adrenos are
// harder on a program.
Identity adreno_650() {
  return {{
      // An Adreno 505's, in https://github.com/BOINC/boinc/issues/1742. The 650 gives the PCI id, 0x5143.
      {CL_DEVICE_VENDOR_ID, cl_uint{0xbf4d3c4b}},
      // More than an image can span. The 650 gives 952 MiB. This is an Adreno X1-85's, in a log that the
      // article "Lessons learned for AI assistant usage with Docker Model Runner on ARM Windows" quotes.
      {CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{2048} << 20},
      // Made up, and small enough that a network needs several recordings.
      {recordable_queue_max_size_qcom, cl_uint{16}},

      {CL_PLATFORM_NAME, "QUALCOMM Snapdragon(TM)"},
      {CL_PLATFORM_VENDOR, "QUALCOMM"},
      // This and the driver's version are shortened by a date and a branch.
      {CL_PLATFORM_VERSION, "OpenCL 2.0 QUALCOMM build: commit #191610ae03 changeid #Ic907de5ed0"},
      {CL_DRIVER_VERSION,
       "OpenCL 2.0 QUALCOMM build: commit #191610ae03 changeid #Ic907de5ed0 Compiler E031.37.12.01"},
      {CL_DEVICE_TYPE, gpu},
      {CL_DEVICE_NAME, "QUALCOMM Adreno(TM)"},
      {CL_DEVICE_VENDOR, "QUALCOMM"},
      {CL_DEVICE_VERSION, "OpenCL 2.0 Adreno(TM) 650"},
      {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.0 Adreno(TM) 650"},
      {CL_DEVICE_PROFILE, "FULL_PROFILE"},
      {CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{3}},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t{1024}},
      {CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array<size_t, 3>{1024, 1024, 1024}},
      {CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t{128}},
      {CL_DEVICE_MAX_PARAMETER_SIZE, size_t{1024}},
      {CL_DEVICE_LOCAL_MEM_TYPE, cl_uint{CL_LOCAL}},
      {CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{32768}},
      {CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{3992293376}},
      {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, size_t{134217728}},
      {CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint{1024}},
      {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_TRUE}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, cl_uint{1}},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, cl_uint{0}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, cl_uint{0}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, cl_uint{1}},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, cl_uint{0}},
      {CL_DEVICE_SINGLE_FP_CONFIG, float_basics},
      {CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config{0}},
      // Without those for other APIs and for 2D and 3D images.
      {CL_DEVICE_EXTENSIONS,
       "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_global_int32_base_atomics "
       "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
       "cl_khr_local_int32_extended_atomics cl_khr_subgroups cl_qcom_ext_host_ptr cl_qcom_perf_hint "
       "cl_qcom_subgroup_shuffle cl_qcom_priority_hint cl_qcom_dot_product8 cl_qcom_reqd_sub_group_size "
       "cl_qcom_recordable_queues cl_qcom_ml_ops"},
  }};
}

// Made up, but for the PCI ids. Their limits are PoCL's.
std::vector<Identity> crowded_devices() {
  return {
      {.answers = {{CL_DEVICE_NAME, "FPGA emulator"},
                   {CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_ACCELERATOR}},
                   {CL_DEVICE_VENDOR_ID, cl_uint{0x1172}},
                   {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_FALSE}}}},
      {.answers = {{CL_DEVICE_NAME, "OpenCL 1.1 GPU"},
                   {CL_DEVICE_TYPE, gpu},
                   {CL_DEVICE_VENDOR_ID, cl_uint{0x1002}},
                   {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_FALSE}},
                   {CL_DEVICE_VERSION, "OpenCL 1.1 "},
                   {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.1 "}},
       .is_opencl_1_1 = true},
      {.answers = {{CL_DEVICE_NAME, "Integrated Intel® GPU"},
                   {CL_DEVICE_TYPE, gpu},
                   {CL_DEVICE_VENDOR_ID, cl_uint{0x8086}},
                   {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_TRUE}}}},
      {.answers = {{CL_DEVICE_NAME, "Discrete NVIDIA GPU"},
                   {CL_DEVICE_TYPE, gpu},
                   {CL_DEVICE_VENDOR_ID, cl_uint{0x10de}},
                   {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_FALSE}}},
       .opens = false},
      {.answers = {{CL_DEVICE_NAME, "Discrete AMD GPU"},
                   {CL_DEVICE_TYPE, gpu},
                   {CL_DEVICE_VENDOR_ID, cl_uint{0x1002}},
                   {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_FALSE}}}},
  };
}

}  // namespace

const Identity* stand_in() {
  static const Identity arm = mali_g610();
  static const Identity qualcomm = adreno_650();
  if (acts_as("arm")) return &arm;
  return acts_as("qualcomm") ? &qualcomm : nullptr;
}

std::span<const Identity> crowd() {
  static const std::vector<Identity> devices = crowded_devices();
  return devices;
}

}  // namespace spy
