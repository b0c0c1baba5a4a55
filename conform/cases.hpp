#pragma once

#include <functional>
#include <string>
#include <vector>

#include "anygpu/session.hpp"
#include "conform/fixture.hpp"
#include "select/candidates.hpp"

namespace anygpu::detail::conform {

using Make = std::function<Instruction(Fixture&)>;

struct Spec {
  std::string name;
  Make make;
  Tolerance tolerance;
};

inline constexpr Tolerance of_long_sums{2e-5, 8};

/// With no epilogue, and a result of the first input's type.
Instruction plain(Fixture& fixture, const Primitive& primitive, const std::vector<View>& inputs,
                  const Shape& shape);
/// Ends an instruction with at_least(value + bias + residual, -0.5).
Make with_epilogue(const Make& make);
Make random_gather(const Shape& table, Index picks, DataType type, DataType index_type);

/// Odd, empty and long shapes for every primitive.
std::vector<Spec> primitive_specs();
/// The same for those that follow or give indices, and for Scan.
std::vector<Spec> index_specs();
std::vector<Spec> attention_specs();
/// Rotate, and the products of a few rows.
std::vector<Spec> decoder_specs();
/// Such products with a norm or paired weights, which need aligned rows.
std::vector<Spec> merged_product_specs();
/// One of those, with a gated activation if it is paired.
Instruction few_rows_by(Fixture& fixture, Index rows, const MatMul& how,
                        const std::function<View()>& make_weights);
/// GGUF's types, by a few rows and by many.
std::vector<Spec> gguf_specs();
/// PadMatrices, which only the tunings for GPUs use.
std::vector<Spec> pad_specs();
/// A few shapes that are large enough for a candidate to make its difference.
std::vector<Spec> variant_specs(Candidate::Work work);
/// GEMMs and convolutions whose inputs and results are stored as float16.
std::vector<Spec> f16_specs();
/// The same in float16 arithmetic, on numbers that it adds exactly.
std::vector<Spec> f16_math_specs();
/// Products that fill blocks of every size on matrix cores: of float16, and of bytes and blocked weights.
std::vector<Spec> matrix_specs();
std::vector<Spec> narrow_matrix_specs();
/// Products of bytes, of either sign and with and without zero points.
std::vector<Spec> byte_specs();
/// GEMMs and convolutions of floats by weights in the blocked form.
std::vector<Spec> blocked_specs();
/// Reading and writing each form, and the primitives on narrow arrays.
std::vector<Spec> form_specs();
/// Operands of several times 8 KiB, for a device that is said to bind no more.
std::vector<Spec> oversized_specs();
/// Every scalar function on every type, with the values at which such functions go wrong.
std::vector<Spec> scalar_specs();
/// Results that must be right to the last bit, where a device's own functions need not be.
std::vector<Spec> exact_specs();

struct Trial {
  std::uint32_t seed = 1;
  /// Is shown each input before the case runs.
  std::function<void(const std::string& name, const Tensor&)> keep = [](const std::string&, const Tensor&) {};
};

struct Case {
  std::string name;
  std::function<Outcome(const BackendPtr&, const Trial&)> run;
};

/// Describes where two tensors, or two sequences of them, differ. Empty if they agree.
std::string first_difference(const Data& found, const Data& expected);

/// Each op kind, fused and packed as a session would, against its plain lowering on the reference.
std::vector<Case> op_cases();

/// Each primitive in each arrangement, under the tuning of every processor family that the device can run,
/// then each candidate of `tune`, and then the scalar functions.
std::vector<Case> kernel_cases(const Capabilities& capabilities);

}  // namespace anygpu::detail::conform
