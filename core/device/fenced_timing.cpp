// Timing for devices without timestamps: each command is submitted alone and waited for.
#include <chrono>

#include "device/backend.hpp"

namespace anygpu::detail {
namespace {

class FencedRecording final : public Recording {
 public:
  FencedRecording(Backend& backend, std::span<const Command> commands) {
    for (const Command& command : commands) singles_.push_back(backend.prepare({&command, 1}));
  }

  void submit(Stream& stream) override {
    stream.wait();
    const auto origin = std::chrono::steady_clock::now();
    const auto now = [&] {
      return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin).count();
    };
    intervals_.clear();
    for (const auto& single : singles_) {
      const std::int64_t start = now();
      single->submit(stream);
      stream.wait();
      intervals_.push_back({start, now()});
    }
  }

  Timings timings() const override { return {intervals_, false}; }
  Statistics statistics(std::size_t command) const override { return singles_[command]->statistics(0); }

 private:
  std::vector<RecordingPtr> singles_;
  std::vector<Timings::Interval> intervals_;
};

}  // namespace

RecordingPtr Backend::prepare_timed(std::span<const Command> commands) {
  return std::make_unique<FencedRecording>(*this, commands);
}

}  // namespace anygpu::detail
