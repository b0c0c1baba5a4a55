#include "api/access.hpp"
#include "conform/cases.hpp"
#include "support.hpp"

namespace anygpu::detail::conform {
namespace {

class Kernels : public test::PerDevice {};
ANYGPU_ON_EACH_DEVICE(Kernels);

void expect_all_to_pass(const std::vector<Case>& cases, const Device& device) {
  ASSERT_GT(cases.size(), 128U);
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    EXPECT_NO_THROW({
      const Outcome outcome = each.run(Access::backend(device), {});
      EXPECT_EQ(outcome.status, Outcome::passed) << outcome.detail;
    });
  }
}

TEST_P(Kernels, EveryVariantMatchesTheReference) {
  expect_all_to_pass(kernel_cases(Access::backend(device)->capabilities()), device);
}

TEST_P(Kernels, EveryOpKindMatchesTheReference) { expect_all_to_pass(op_cases(), device); }

/// The host, except that it damages the output's buffer at one byte after the work is done.
class Saboteur final : public Backend {
 public:
  explicit Saboteur(std::ptrdiff_t byte) : byte_(byte) {}

  const Capabilities& capabilities() const override { return host_->capabilities(); }
  BufferPtr allocate(std::size_t bytes) override { return host_->allocate(bytes); }
  std::unique_ptr<Recording> prepare(std::span<const Command> commands) override {
    output_ = commands.back().ranges.back();
    return host_->prepare(commands);
  }
  void finish() override { (output_.buffer->mapped() + output_.offset)[byte_] ^= std::byte{0x40}; }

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
