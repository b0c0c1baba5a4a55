#include "c/boundary.hpp"

#include "os/paths.hpp"

struct anygpu_error {
  std::int32_t kind;
  std::string message;
};

namespace anygpu::detail::c {
namespace {

/// Its message is short enough to need no memory of its own.
anygpu_error* out_of_memory() noexcept {
  static anygpu_error error{ANYGPU_UNSUPPORTED_ERROR, "out of memory"};
  return &error;
}

std::int32_t kind_of(const std::exception& error) {
  if (dynamic_cast<const ModelError*>(&error)) return ANYGPU_MODEL_ERROR;
  if (dynamic_cast<const InputError*>(&error)) return ANYGPU_INPUT_ERROR;
  if (dynamic_cast<const UnsupportedError*>(&error)) return ANYGPU_UNSUPPORTED_ERROR;
  if (dynamic_cast<const DeviceError*>(&error)) return ANYGPU_DEVICE_ERROR;
  return dynamic_cast<const CancelledError*>(&error) ? ANYGPU_CANCELLED_ERROR : ANYGPU_OTHER_ERROR;
}

}  // namespace

anygpu_error* error_of(const std::exception& error) noexcept {
  try {
    return dynamic_cast<const std::bad_alloc*>(&error) ? out_of_memory()
                                                       : new anygpu_error{kind_of(error), error.what()};
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

std::map<std::string, Shape> shapes_of(const anygpu_named_shape* shapes, std::size_t count) {
  std::map<std::string, Shape> named;
  for (const auto& [name, shape, rank] : array_of(shapes, count, "shapes")) {
    const std::span sizes = array_of(shape, rank, "shape");
    if (!named.try_emplace(&required(name, "name"), sizes.begin(), sizes.end()).second)
      fail<InputError>("the shape of '{}' is given twice", name);
  }
  return named;
}

SessionOptions session_options(const anygpu_options& options) {
  SessionOptions result{
      .fallback = options.no_fallback == 0,
      .device_options = {.cache_dir = os::path_of(options.cache_dir ? options.cache_dir : ""),
                         .threads = options.threads,
                         .low_priority = options.low_priority != 0,
                         .self_test = options.no_self_test == 0},
      .single_rounding = options.single_rounding != 0};
  if (options.device) result.device = options.device;
  if (options.precision) result.precision = options.precision;
  if (options.max_loop_iterations != 0) result.max_loop_iterations = options.max_loop_iterations;
  if (options.on_warning) {
    result.on_warning = [tell = options.on_warning, context = options.context](const std::string& message) {
      tell(context, message.c_str());
    };
  }
  return result;
}

}  // namespace anygpu::detail::c

const char* anygpu_version() { return ANYGPU_VERSION; }

int32_t anygpu_error_kind(const anygpu_error* error) { return error ? error->kind : 0; }

const char* anygpu_error_message(const anygpu_error* error) { return error ? error->message.c_str() : ""; }

void anygpu_error_free(anygpu_error* error) {
  if (error != anygpu::detail::c::out_of_memory()) delete error;
}
