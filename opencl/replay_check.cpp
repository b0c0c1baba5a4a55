#include "replay_check.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>
#include <vector>

#include "buffer.hpp"
#include "stream.hpp"

namespace anygpu::detail::opencl {
namespace {

constexpr std::size_t checked_texels = 1024;
constexpr cl_uint checked_launches = 4;
using CheckedWords = std::vector<cl_uint>;

// Reading backwards makes each work-group depend on another of the launch before. Reading an image shows
// whether the driver refreshes its texture cache between recorded launches.
constexpr std::string_view stirring_kernel = R"(
#if READS_IMAGES
#define SOURCE read_only image1d_buffer_t
#define READ(from, at) read_imageui(from, at)
#else
#define SOURCE global const uint4*
#define READ(from, at) from[at]
#endif
kernel void stir(SOURCE from, global uint4* to, uint salt) {
  to[get_global_id(0)] = READ(from, (int)(get_global_size(0) - 1 - get_global_id(0))) * 3u + salt;
}
)";

CheckedWords stirred(CheckedWords words) {
  for (cl_uint salt = 0; salt < checked_launches; ++salt) {
    const CheckedWords from = words;
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = from[(checked_texels - 1 - i / 4) * 4 + i % 4] * 3 + salt;
  }
  return words;
}

Dispatch stirring(cl_program program, cl_mem from, cl_mem to, cl_uint salt, std::size_t group_size) {
  Dispatch dispatch{create("create a kernel", cl().CreateKernel, program, "stir")};
  cl_kernel kernel = dispatch.kernel.get();
  check(cl().SetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&from)), "bind a buffer");
  check(cl().SetKernelArg(kernel, 1, sizeof(cl_mem), static_cast<const void*>(&to)), "bind a buffer");
  check(cl().SetKernelArg(kernel, 2, sizeof salt, &salt), "set parameters");
  dispatch.global.fill(1);
  dispatch.local.fill(1);
  dispatch.global[0] = checked_texels;
  dispatch.local[0] = group_size;
  return dispatch;
}

}  // namespace

bool replays_correctly(const RecordFunction& record, const Compiler& compiler, Backend& backend) {
  const Capabilities& capabilities = backend.capabilities();
  const bool reads_images = capabilities.max_texels > 0;
  const Owned<cl_program> program =
      compiler.from_source(fmt::format("#define READS_IMAGES {:d}{}", reads_images, stirring_kernel), "stir");
  CheckedWords words(checked_texels * 4);
  const std::size_t bytes = std::span(words).size_bytes();
  const std::array buffers{backend.allocate(bytes), backend.allocate(bytes)};

  std::array<Dispatch, checked_launches> dispatches;
  std::array<const Dispatch*, checked_launches> in_order{};
  for (cl_uint i = 0; i < checked_launches; ++i) {
    OpenClBuffer& from = own(*buffers[i % 2]);
    dispatches[i] =
        stirring(program.get(), reads_images ? from.image(DataType::uint32) : from.handle(),
                 own(*buffers[1 - i % 2]).handle(), i, capabilities.info.max_group_size < 32 ? 1 : 32);
    in_order[i] = &dispatches[i];
  }

  std::unique_ptr<Replay> replay;
  const StreamPtr stream = backend.open_stream();  // Last, so that it is waited for before the rest is freed.
  replay = record(in_order, own(*stream).queue());
  for (const cl_uint first : {1U, 5000U}) {
    std::iota(words.begin(), words.end(), first);
    const CheckedWords expected = stirred(words);
    stream->upload(std::as_bytes(std::span(words)), {buffers[0].get(), 0});
    const bool was_taken = replay->enqueue(own(*stream).queue());
    stream->prefetch(*buffers[0]);
    stream->wait();
    buffers[0]->read(0, std::as_writable_bytes(std::span(words)));
    if (!was_taken || words != expected) return false;
  }
  return true;
}

}  // namespace anygpu::detail::opencl
