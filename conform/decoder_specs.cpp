#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

/// Two sequences of 5 tokens in 3 heads. `angles` is the width of the cosines and the sines.
Spec rotation(std::string name, Index size, const Rotate& how, Index angles) {
  return {std::move(name), [=](Fixture& fixture) {
            std::vector inputs{fixture.input({2, 5, 3, size})};
            if (how.epsilon) inputs.push_back(fixture.weights({size}));
            for (int table = 0; table < 2 && how.turned > 0; ++table)
              inputs.push_back(fixture.input({2, 5, angles}));
            if (how.position_offset) inputs.push_back(fixture.input_of({2}, DataType::int32, {1, 5}));
            // What a cache holds already must stay.
            const View output =
                how.position_offset ? fixture.input({2, 9, 3, size}) : fixture.output({2, 5, 3, size});
            return Instruction{how, inputs, Epilogue::of_result(DataType::float32), output};
          }};
}

Spec float_matvec(std::string name, Index rows, Index k, Index columns, const MatMul& how) {
  return {std::move(name),
          [=](Fixture& fixture) {
            return few_rows_by(fixture, rows, how, [&] { return fixture.weights({k, columns}); });
          },
          of_long_sums};
}

}  // namespace

Instruction few_rows_by(Fixture& fixture, Index rows, const MatMul& how,
                        const std::function<View()>& make_weights) {
  const View weights = make_weights();
  Instruction product{how,
                      {fixture.input({rows, weights.size(0)}), weights},
                      Epilogue::of_result(DataType::float32),
                      fixture.output({rows, weights.size(1)})};
  if (how.is_paired) {
    product.inputs.push_back(make_weights());
    Epilogue& gating = product.epilogue;
    gating.apply(Fn::mul, {0, gating.apply(Fn::sigmoid, {gating.add({Fn::partner, DataType::float32})})});
  }
  if (how.epsilon) product.inputs.push_back(fixture.weights({weights.size(0)}));
  return product;
}

std::vector<Spec> decoder_specs() {
  return {rotation("rotate_halves", 64, {.turned = 64}, 32),
          rotation("rotate_own_angles", 24, {.turned = 24}, 24),
          rotation("rotate_part_in_pairs", 44, {.turned = 24, .is_interleaved = true}, 12),
          rotation("rotate_normalized_into_cache", 40,
                   {.epsilon = 0.25F, .turned = 40, .position_offset = -1}, 20),
          rotation("rotate_only_appends", 12, {.position_offset = -1}, 0),
          float_matvec("matvec", 1, 592, 70, {}),
          float_matvec("matvec_rows", 7, 48, 133, {})};
}

std::vector<Spec> merged_product_specs() {
  return {float_matvec("matvec_normalized", 3, 160, 37, {.epsilon = 0.25F}),
          float_matvec("matvec_gated", 1, 160, 75, {.is_paired = true, .epsilon = 0.25F})};
}

}  // namespace anygpu::detail::conform
