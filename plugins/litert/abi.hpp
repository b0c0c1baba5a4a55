#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

/// LiteRT's C structs, as a delegate sees them. Its packages hold no headers. A struct that LiteRT allocates
/// is declared only as far as it is read, and pointers that are never followed are `void*`.
namespace anygpu::litert {

// NOLINTBEGIN(performance-enum-size): these are C's enums.
enum class Status : int { ok, error };
enum class Allocation : int { none, constant, arena, persistent, dynamic, last = 8 };
enum class Quantized : int { no, affine, blockwise, last };
// NOLINTEND(performance-enum-size)

/// Its items follow it.
template <class T>
struct Array {
  int size;

  std::span<const T> items() const {
    return {reinterpret_cast<const T*>(this + 1), static_cast<std::size_t>(size)};
  }
};

using Ints = Array<int>;

template <class T>
std::span<const T> items_of(const Array<T>* array) {
  return array ? array->items() : std::span<const T>();
}

struct AffineQuantization {
  const Array<float>* scales;
  const Ints* zero_points;
  std::int32_t axis;
};

struct BlockwiseQuantization {
  std::int32_t scales;  ///< The index of a tensor, like the next.
  std::int32_t zero_points;
  std::int32_t block_size;
};

struct SparseLevel {
  int format;
  int dense_size;
  const Ints* segments;
  const Ints* indices;
};

struct Sparsity {
  const Ints* traversal_order;
  const Ints* block_map;
  const SparseLevel* levels;
  int level_count;
};

struct LiteTensor {
  int type;
  std::byte* data;
  const Ints* dims;
  float scale;
  std::int32_t zero_point;
  Allocation allocation;
  std::size_t bytes;
  const void* file;
  const char* name;
  const void* delegate;
  int buffer_handle;
  std::uint8_t is_stale;
  std::uint8_t is_variable;
  struct {
    Quantized kind;
    const void* params;
  } quantization;
  const Sparsity* sparsity;
  const Ints* signature;
};

struct LiteNode {
  const Ints* inputs;
  const Ints* outputs;
  const Ints* intermediates;
  const Ints* temporaries;
  void* user_data;
  const std::byte* params;
  const std::uint8_t* custom_options;
  int custom_options_size;
};

struct Context;
struct Delegate;

struct Registration {
  void* (*init)(Context*, const char* partition, std::size_t);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, LiteNode*);
  Status (*invoke)(Context*, LiteNode*);
  const void* profiling_string;
  std::int32_t builtin_code;
  const char* custom_name;
  int version;
  const void* external;
  const void* async_kernel;
  std::uint64_t inplace_operator;
};

struct Partition {
  Delegate* delegate;
  const Ints* nodes;
  const Ints* inputs;
  const Ints* outputs;
};

struct Context {
  std::size_t tensor_count;
  Status (*get_execution_plan)(Context*, const Ints** nodes);
  LiteTensor* tensors;
  void* implementation;
  Status (*resize_tensor)(Context*, LiteTensor*, Ints* dims_to_free);
  void (*report_error)(Context*, const char* format, ...);
  const void* add_tensors;
  Status (*get_node)(Context*, int index, const LiteNode**, const Registration**);
  Status (*replace_nodes)(Context*, Registration, const Ints* nodes, Delegate*);
  int recommended_threads;
  const void* external_context_functions[2];
  bool allows_float16;
  const void* profiler;
  const void* microcontroller_functions[5];
  Status (*preview_partitions)(Context*, const Ints* nodes, const Partition** partitions, int* count);
  const void* getters[3];
  Status (*acquire_subgraph)(Context*, int index, Context** acquired);
  Status (*release_subgraph)(Context*, int index);
};

struct Delegate {
  static constexpr std::int64_t allows_dynamic_tensors = 1;

  void* data;
  Status (*prepare)(Context*, Delegate*);
  const void* buffer_handle_functions[3];
  std::int64_t flags;
  const void* opaque_builder;
};

static_assert(sizeof(void*) != 8 || (sizeof(LiteTensor) == 112 && sizeof(Registration) == 88));

}  // namespace anygpu::litert
