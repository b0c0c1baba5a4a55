/* anygpu's C API, in C99. docs/embedding.md has an example.
 *
 * A function that can fail returns an error, which the caller frees, or NULL if it succeeded. Its results are
 * set only on success. Handles may be freed in any order, and each `free` accepts NULL. Text is UTF-8.
 *
 * A struct that starts with `struct_size` may gain fields. Fill it with zeros, which are the defaults, and
 * set that field to its sizeof. A pointer to options may also be NULL. */
#ifndef ANYGPU_H
#define ANYGPU_H

#include <stddef.h>
#include <stdint.h>

#ifndef _WIN32
#define ANYGPU_C_API __attribute__((visibility("default")))
#elif defined(ANYGPU_BUILDING)
#define ANYGPU_C_API __declspec(dllexport)
#else
#define ANYGPU_C_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct anygpu_error anygpu_error;
typedef struct anygpu_device anygpu_device;
typedef struct anygpu_device_list anygpu_device_list;
typedef struct anygpu_tensor anygpu_tensor;
typedef struct anygpu_session anygpu_session;
typedef struct anygpu_state anygpu_state;

/* Such as "0.1.0". */
ANYGPU_C_API const char* anygpu_version(void);

/* Errors */

enum {
  ANYGPU_OTHER_ERROR = 1,
  ANYGPU_MODEL_ERROR = 2,       /* A model that is missing, damaged or contradicts itself. */
  ANYGPU_INPUT_ERROR = 3,       /* An argument, a tensor or an option that does not fit. */
  ANYGPU_UNSUPPORTED_ERROR = 4, /* A valid request that cannot be carried out. */
  ANYGPU_DEVICE_ERROR = 5,      /* A device that is absent or whose driver failed. */
  ANYGPU_CANCELLED_ERROR = 6
};

/* These give 0 and "" for NULL. The message lasts as long as the error. */
ANYGPU_C_API int32_t anygpu_error_kind(const anygpu_error* error);
ANYGPU_C_API const char* anygpu_error_message(const anygpu_error* error);
ANYGPU_C_API void anygpu_error_free(anygpu_error* error);

/* Options */

typedef struct anygpu_named_shape {
  const char* name;
  const int64_t* shape;
  size_t rank;
} anygpu_named_shape;

typedef struct anygpu_options {
  size_t struct_size;
  const char* device;    /* "auto", "opencl[:N]", "vulkan[:N]", "host", or several joined by commas. */
  const char* precision; /* "f32", "f16" or "f16-math". */
  const char* cache_dir;
  const char* signature;                  /* Of a TFLite file. */
  const anygpu_named_shape* input_shapes; /* In place of those that the file declares. */
  size_t input_shape_count;
  /* Told of each fallback, for as long as the session or one of its states lives. */
  void (*on_warning)(void* context, const char* message);
  void* context;
  int64_t max_loop_iterations;
  int32_t threads;
  /* Each of these is true unless it is 0. */
  int32_t no_fallback;
  int32_t no_self_test;
  int32_t low_priority;
  int32_t single_rounding;
  int32_t reserved;
} anygpu_options;

/* Devices */

/* Its text lasts as long as the handle that it came from. */
typedef struct anygpu_device_info {
  size_t struct_size;
  const char* id;
  const char* name;
  const char* driver;
  const char* family;
  uint64_t max_buffer_bytes;
  int32_t is_gpu;
  int32_t reserved;
} anygpu_device_info;

ANYGPU_C_API anygpu_error* anygpu_device_list_create(anygpu_device_list** list, size_t* count);
ANYGPU_C_API anygpu_error* anygpu_device_list_get(const anygpu_device_list* list, size_t index,
                                                  anygpu_device_info* info);
ANYGPU_C_API void anygpu_device_list_free(anygpu_device_list* list);

/* The one device that the options name. Sessions that are opened with the same options share it. */
ANYGPU_C_API anygpu_error* anygpu_device_open(const anygpu_options* options, anygpu_device** device);
ANYGPU_C_API anygpu_error* anygpu_device_get_info(const anygpu_device* device, anygpu_device_info* info);
ANYGPU_C_API void anygpu_device_free(anygpu_device* device);

/* Tensors, which are row-major. An element of less than 8 bits has a byte to itself. */

enum {
  ANYGPU_UNKNOWN_TYPE = -1,
  ANYGPU_BOOL = 0,
  ANYGPU_INT8 = 1,
  ANYGPU_UINT8 = 2,
  ANYGPU_INT16 = 3,
  ANYGPU_UINT16 = 4,
  ANYGPU_INT32 = 5,
  ANYGPU_UINT32 = 6,
  ANYGPU_INT64 = 7,
  ANYGPU_UINT64 = 8,
  ANYGPU_FLOAT32 = 9,
  ANYGPU_FLOAT64 = 10,
  ANYGPU_FLOAT16 = 11,
  ANYGPU_BFLOAT16 = 12,
  ANYGPU_INT4 = 13,
  ANYGPU_UINT4 = 14,
  ANYGPU_FLOAT8_E4M3 = 15,
  ANYGPU_FLOAT8_E5M2 = 16,
  ANYGPU_FLOAT8_E4M3FNUZ = 17,
  ANYGPU_FLOAT8_E5M2FNUZ = 18,
  ANYGPU_FLOAT8_E8M0 = 19,
  ANYGPU_FLOAT4_E2M1 = 20,
  ANYGPU_INT2 = 21,
  ANYGPU_UINT2 = 22
};

/* The room after a tensor that lets a device work in the caller's memory. It holds nothing that must be kept.
 */
#define ANYGPU_SPARE_BYTES 512

/* Its pointers last as long as the tensor. */
typedef struct anygpu_tensor_info {
  size_t struct_size;
  const int64_t* shape;
  size_t rank;
  size_t bytes;
  const void* data; /* NULL unless the values lie in the host's memory. */
  int32_t type;
  int32_t reserved;
} anygpu_tensor_info;

/* Copies the data. */
ANYGPU_C_API anygpu_error* anygpu_tensor_create(int32_t type, const int64_t* shape, size_t rank,
                                                const void* data, size_t bytes, anygpu_tensor** tensor);
/* Uses the data where it lies, so it must last as long as the tensor and must not change during a run.
 * `bytes` is the tensor's size, or at least ANYGPU_SPARE_BYTES more. */
ANYGPU_C_API anygpu_error* anygpu_tensor_borrow(int32_t type, const int64_t* shape, size_t rank,
                                                const void* data, size_t bytes, anygpu_tensor** tensor);
/* The same for memory that a run may also write. */
ANYGPU_C_API anygpu_error* anygpu_tensor_wrap(int32_t type, const int64_t* shape, size_t rank, void* data,
                                              size_t bytes, anygpu_tensor** tensor);
/* The same values on a device, for use in many runs. */
ANYGPU_C_API anygpu_error* anygpu_tensor_to(const anygpu_tensor* tensor, const anygpu_device* device,
                                            anygpu_tensor** moved);
ANYGPU_C_API anygpu_error* anygpu_tensor_get_info(const anygpu_tensor* tensor, anygpu_tensor_info* info);
/* Downloads the values. `type` and `bytes` must be the tensor's own. */
ANYGPU_C_API anygpu_error* anygpu_tensor_read(const anygpu_tensor* tensor, int32_t type, void* data,
                                              size_t bytes);
ANYGPU_C_API void anygpu_tensor_free(anygpu_tensor* tensor);

/* Sessions. Threads may share one, and their runs then take turns. */

/* What a model declares of an input or an output. Its pointers last as long as the session. */
typedef struct anygpu_port {
  size_t struct_size;
  const char* name;
  const int64_t* shape; /* -1 for a size that is open. */
  /* A stored q stands for scale * (q - zero point). There are none, one, or one for each position along
   * `quantized_axis`. */
  const float* scales;
  const int32_t* zero_points;
  size_t scale_count;
  int32_t quantized_axis;
  int32_t rank; /* -1 if it is open. */
  int32_t type;
  int32_t is_sequence; /* This API cannot feed or return one. */
} anygpu_port;

typedef struct anygpu_named_tensor {
  const char* name;
  anygpu_tensor* tensor;
} anygpu_named_tensor;

/* The callbacks are called on the thread that runs, and must not use the session. */
typedef struct anygpu_run_options {
  size_t struct_size;
  anygpu_state* state; /* Is read and updated. A run that fails leaves it as it was. */
  int32_t (*should_stop)(void* context);
  void (*on_progress)(void* context, size_t built_kernels, size_t total_kernels);
  void* context;
} anygpu_run_options;

typedef struct anygpu_memory_use {
  size_t struct_size;
  uint64_t weight_bytes;
  uint64_t working_bytes;
  uint64_t plans;
} anygpu_memory_use;

/* An ONNX, GGUF, TFLite, .rten or oneDNN Graph file, which must not change while the session lives. */
ANYGPU_C_API anygpu_error* anygpu_session_open(const char* path, const anygpu_options* options,
                                               anygpu_session** session);
/* The same from a copy of the file's bytes. */
ANYGPU_C_API anygpu_error* anygpu_session_parse(const void* data, size_t bytes, const anygpu_options* options,
                                                anygpu_session** session);
/* A new handle to the most preferred device that opened. */
ANYGPU_C_API anygpu_error* anygpu_session_get_device(const anygpu_session* session, anygpu_device** device);
ANYGPU_C_API anygpu_error* anygpu_session_count_ports(const anygpu_session* session, size_t* inputs,
                                                      size_t* outputs);
ANYGPU_C_API anygpu_error* anygpu_session_get_input(const anygpu_session* session, size_t index,
                                                    anygpu_port* port);
ANYGPU_C_API anygpu_error* anygpu_session_get_output(const anygpu_session* session, size_t index,
                                                     anygpu_port* port);
/* Does now what the first run with these shapes would do first. A shape that the model fixes may be left out.
 */
ANYGPU_C_API anygpu_error* anygpu_session_prepare(anygpu_session* session, const anygpu_named_shape* shapes,
                                                  size_t count, const anygpu_run_options* options);
/* An output whose tensor is NULL is given a new one, which the caller frees. Any other must come from
 * anygpu_tensor_wrap, and is written. Outputs that are not wanted may be left out. */
ANYGPU_C_API anygpu_error* anygpu_session_run(anygpu_session* session, const anygpu_named_tensor* inputs,
                                              size_t input_count, anygpu_named_tensor* outputs,
                                              size_t output_count, const anygpu_run_options* options);
ANYGPU_C_API anygpu_error* anygpu_session_get_memory(const anygpu_session* session, anygpu_memory_use* use);
/* Frees that memory. The next run plans and uploads again, but compiles nothing. */
ANYGPU_C_API anygpu_error* anygpu_session_release_plans(anygpu_session* session);
ANYGPU_C_API void anygpu_session_free(anygpu_session* session);

/* States: what a model keeps on the device from run to run, such as a decoder's cache. */

typedef struct anygpu_state_options {
  size_t struct_size;
  int64_t capacity; /* The most tokens that it holds. With 0 it grows. */
  /* Each of these outputs becomes that input of the next run. With none, `present.*` becomes
   * `past_key_values.*`. */
  const char* const* carried_outputs;
  const char* const* carried_inputs;
  size_t carried_count;
} anygpu_state_options;

ANYGPU_C_API anygpu_error* anygpu_state_create(anygpu_session* session, const anygpu_state_options* options,
                                               anygpu_state** state);
ANYGPU_C_API anygpu_error* anygpu_state_get_length(const anygpu_state* state, int64_t* tokens);
/* Forgets the tokens after the first so many. */
ANYGPU_C_API anygpu_error* anygpu_state_truncate(anygpu_state* state, int64_t tokens);
ANYGPU_C_API void anygpu_state_free(anygpu_state* state);

#ifdef __cplusplus
}
#endif

#endif
