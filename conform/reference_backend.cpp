#include "conform/reference_backend.hpp"

#include "conform/reference.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail::conform {
namespace {

void run_command(Instruction instruction, std::span<std::byte* const> addresses) {
  // Each operand gets an array of its own, in the order of the addresses.
  std::vector<Array> arrays;
  const auto load = [&](View& view) {
    view.storage = static_cast<StorageId>(arrays.size());
    Array& array = arrays.emplace_back(view.count() == 0 ? 0 : view.layout.extent().second);
    for (Index i = 0; i < std::ssize(array); ++i)
      array[i] = get_number(addresses[view.storage], instruction.forms[view.storage], i);
  };
  for (View& view : instruction.inputs) load(view);
  for (View& view : instruction.epilogue.operands) load(view);
  load(instruction.output);

  run_reference(instruction, arrays);
  const View& output = instruction.output;
  for_each_element(output.shape(), [&](const Shape& at) {
    const Index offset = offset_at(output.layout, at);
    put_number(addresses[output.storage], instruction.forms.back(), offset, arrays.back()[offset]);
  });
}

class ReferenceRecording final : public Recording {
 public:
  explicit ReferenceRecording(std::span<const Command> commands) {
    for (const auto& [work, ranges, label] : commands) {
      auto& addresses = commands_.emplace_back(&std::get<Instruction>(*work), 0).second;
      for (const auto& [buffer, offset] : ranges) addresses.push_back(buffer->mapped() + offset);
    }
  }

  void submit(Stream&) override {
    for (const auto& [instruction, addresses] : commands_) run_command(*instruction, addresses);
  }

 private:
  std::vector<std::pair<const Instruction*, std::vector<std::byte*>>> commands_;
};

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend() { capabilities_.is_reference = true; }

  const Capabilities& capabilities() const override { return capabilities_; }
  BufferPtr allocate(std::size_t bytes) override { return plain_host()->allocate(bytes); }
  RecordingPtr prepare(std::span<const Command> commands) override {
    return std::make_unique<ReferenceRecording>(commands);
  }

 private:
  Capabilities capabilities_ = plain_host()->capabilities();
};

}  // namespace

BackendPtr open_reference() { return std::make_shared<ReferenceBackend>(); }

}  // namespace anygpu::detail::conform
