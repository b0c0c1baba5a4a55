#include "api/access.hpp"
#include "conform/cases.hpp"
#include "kernel_cover.hpp"
#include "support.hpp"

namespace anygpu::detail::conform {
namespace {

class Kernels : public test::PerDevice {};
ANYGPU_ON_EACH_DEVICE(Kernels);

void expect_all_to_pass(const std::vector<Case>& cases, const Device& device) {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    EXPECT_NO_THROW({
      const Outcome outcome = each.run(Access::backend(device), {});
      EXPECT_EQ(outcome.status, Outcome::passed) << outcome.detail;
    });
  }
}

TEST_P(Kernels, EveryVariantMatchesTheReference) {
  Backend& backend = *Access::backend(device);
  const bool is_whole = test::runs_all_cases() || GetParam() == "host";
  const std::vector<Case> cases =
      is_whole ? kernel_cases(backend.capabilities()) : test::covering_cases(backend);
  ASSERT_GT(cases.size(), 256U);
  expect_all_to_pass(cases, device);
}

TEST_P(Kernels, EveryOpKindMatchesTheReference) {
  const std::vector<Case> cases = op_cases();
  ASSERT_GT(cases.size(), 256U);
  for (std::size_t position = 0; position < cases.size(); ++position) {
    if (is_in_sample(position, 8, 1)) expect_all_to_pass({cases[position]}, device);
  }
}

/// The host, except that it damages the output's buffer at one byte after the work is done.
class Saboteur final : public Backend {
 public:
  explicit Saboteur(std::ptrdiff_t byte) : byte_(byte) {}

  const Capabilities& capabilities() const override { return host_->capabilities(); }
  BufferPtr allocate(std::size_t bytes) override { return host_->allocate(bytes); }
  RecordingPtr prepare(std::span<const Command> commands) override {
    output_ = commands.back().ranges.back();
    return host_->prepare(commands);
  }
  StreamPtr open_stream() override {
    return {new Stream, [this](Stream* stream) {
              (output_.buffer->mapped() + output_.offset)[byte_] ^= std::byte{0x40};
              delete stream;
            }};
  }

 private:
  BackendPtr host_ = Access::backend(Device("host"));
  BufferRange output_{};
  std::ptrdiff_t byte_;
};

std::string outcome_with_damage_at(std::ptrdiff_t byte) {
  Fixture fixture(Arrangement::padded, 1);
  const Instruction copy = copy_instruction(fixture.input({2, 4}), fixture.output({2, 4}));
  const auto saboteur = std::make_shared<Saboteur>(byte);
  return check_instruction(copy, fixture, *saboteur, {saboteur->capabilities()}, {}).detail;
}

TEST(Harness, NoticesAWrongElement) {
  EXPECT_THAT(outcome_with_damage_at(7), testing::StartsWith("at [0, 0]"));
}

TEST(Harness, NoticesASequenceOfAnotherLength) {
  const auto sequence = [](int length) { return std::vector(length, Tensor({1}, std::vector{1.0F})); };
  EXPECT_EQ(first_difference(sequence(2), sequence(2)), "");
  EXPECT_EQ(first_difference(sequence(1), sequence(2)), "holds 1 tensors instead of 2");
  EXPECT_EQ(first_difference(sequence(3), sequence(2)), "holds 3 tensors instead of 2");
}

TEST(Harness, NoticesWritesBeforeBetweenAndAfterRows) {
  for (const std::ptrdiff_t byte : {-1, 21, 500}) {
    EXPECT_THAT(outcome_with_damage_at(byte),
                testing::HasSubstr("stray write at byte " + std::to_string(byte)));
  }
}

}  // namespace
}  // namespace anygpu::detail::conform
