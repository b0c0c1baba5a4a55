// TFLite's non-maximum suppression, and the post-processing of its SSD detectors.
#include <cmath>

#include "base/fail.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/common/suppression.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// Numbers of boxes, which are -1 past the last, with their scores.
struct Chosen {
  Value boxes;
  Value scores;
};

Value count_of(const Chosen& chosen) {
  return reshape(reduce(Fn::add, cast(chosen.boxes > -1, DataType::int32), {0}), {});
}

/// The rows of `x` belong to the chosen boxes. Past the last they become zeros, up to `count` rows.
Value zero_filled(const Chosen& chosen, const Value& x, Index count) {
  const Value is_box = reshape(chosen.boxes > -1, joined(chosen.boxes.shape(), Shape(x.rank() - 1, 1)));
  return with_length(where(is_box, x, like(x, 0)), 0, count);
}

/// Takes the best box again and again, and lowers the scores of the others by how much they overlap it.
Chosen suppress_softly(const Value& boxes, const Value& scores, Index most, float overlap, const Value& least,
                       double sigma) {
  constexpr Index most_unrolled = 128;
  const Value sides = row_major(permute(ordered_corners(boxes), {1, 0}));
  const auto area = [](const Value& of) {
    return (slice(of, 0, 2, 1) - slice(of, 0, 0, 1)) * (slice(of, 0, 3, 1) - slice(of, 0, 1, 1));
  };
  const auto step = [&](const Value&, const std::vector<Value>& state) -> std::vector<Value> {
    const auto& [all, left] = std::tie(state[0], state[1]);
    const Value best = reshape(extreme_position(Fn::max, left, 1), {1});
    const Value own = gather(all, best, 1);
    const auto shared = [&](Index axis) {
      return at_least(apply(Fn::at_most, {slice(all, 0, axis + 2, 1), slice(own, 0, axis + 2, 1)}) -
                          apply(Fn::at_least, {slice(all, 0, axis, 1), slice(own, 0, axis, 1)}),
                      0);
    };
    const Value common = shared(0) * shared(1);
    const Value ratio = where(common > 0, common / (area(all) + area(own) - common), like(common, 0));
    const Value lowered = left * exp(ratio * ratio * (-0.5 / sigma));
    const Value stays =
        (ratio < overlap) & (least < lowered) & logical_not(equal(iota(*boxes.builder, left.size(1)), best));
    const Value score = reshape(gather(left, best, 1), {1});
    return {all, where(stays, lowered, like(left, -INFINITY)), where(least < score, best, like(best, -1)),
            score};
  };
  const Index steps = std::min(most, scores.size(0));
  const std::vector<Value> results =
      repeat(steps, most_unrolled,
             {sides, unsqueeze(where(least < scores, scores, like(scores, -INFINITY)), 0)}, step);
  return {reshape(results[2], {steps}), reshape(results[3], {steps})};
}

/// Gives the indices of the boxes that it keeps, and their count. V5, which takes a sigma, also gives their
/// scores.
Outputs non_max_suppression(const Call& in) {
  constexpr Input sigma_input{5, "soft_nms_sigma"};
  const Value& boxes = in[0];
  const Value& scores = in[1];
  require_float(scores);
  if (scores.rank() != 1 || boxes.shape() != Shape{scores.size(0), 4})
    fail<ModelError>("expected boxes [n, 4] and scores [n], found {} and {}", describe(boxes.shape()),
                     describe(scores.shape()));
  const Index most = saturating_cast<std::int32_t>(in.number({2, "max_output_size"}));
  const auto overlap = static_cast<float>(in.number({3, "iou_threshold"}));
  const Value least = reshape(in[{4, "score_threshold"}], {});
  const double sigma = in.has(sigma_input) ? in.number(sigma_input) : 0;
  if (most < 0 || !(sigma >= 0))
    fail<ModelError>("'max_output_size' and 'soft_nms_sigma' must not be negative, but are {} and {}", most,
                     sigma);
  Chosen chosen;
  if (sigma > 0 && most > 0 && scores.count() > 0) {
    chosen = suppress_softly(boxes, scores, most, overlap, least, sigma);
  } else {
    const Value row = reshape(scores, {1, 1, scores.count()});
    // An overlap that just reaches the threshold suppresses here.
    chosen.boxes = squeeze(suppress({unsqueeze(boxes, 0), row, least < row},
                                    {std::nextafter(overlap, -1.0F), most, ordered_corners})
                               .boxes,
                           {0});
    chosen.scores = gather(scores, chosen.boxes, 0);
  }
  const Value indices = zero_filled(chosen, chosen.boxes, most);
  if (!in.has(sigma_input)) return {{indices, count_of(chosen)}};
  return {{indices, zero_filled(chosen, chosen.scores, most), count_of(chosen)}};
}

class PostProcess {
 public:
  explicit PostProcess(const Call& in)
      : in_(in),
        most_(in.required<Index>("max_detections")),
        for_each_(in.integer("max_classes_per_detection", 1)) {
    const Index classes = in.required<Index>("num_classes");
    require_rank(in[0], 3, 3);
    const Index anchors = in[0].size(1);
    if (in[0].size(0) != 1 || in[0].size(2) < 4 || anchors == 0 || in[2].shape() != Shape{anchors, 4} ||
        classes < 1 ||
        (in[1].shape() != Shape{1, anchors, classes} && in[1].shape() != Shape{1, anchors, classes + 1})) {
      fail<ModelError>(
          "expected boxes [1, n, 4], scores for {} classes and perhaps the background, and anchors [n, 4], "
          "found {}, {} and {}",
          classes, describe(in[0].shape()), describe(in[1].shape()), describe(in[2].shape()));
    }
    if (most_ < 1 || for_each_ < 1)
      fail<ModelError>("'max_detections' and 'max_classes_per_detection' must be positive");
    scores_ = slice(squeeze(real_input(in, 1), {0}), 1, in[1].size(2) - classes, classes);
    boxes_ = decoded_boxes();
  }

  /// Each anchor competes only with its best class.
  Outputs by_best_class() const {
    const Chosen chosen{squeeze(survivors(permute(reduce(Fn::max, scores_, {1}), {1, 0}), most_), {0})};
    const Value own = gather(scores_, chosen.boxes, 0);
    const Value classes = sorted_positions(own, true, std::min(for_each_, own.size(1)));
    const Value boxes =
        broadcast_to(unsqueeze(gather(boxes_, chosen.boxes, 0), 1), joined(classes.shape(), {4}));
    return results(chosen, boxes, classes, pick_in_rows(own, classes), for_each_);
  }

  /// Each class is suppressed on its own, and the best of all their survivors are kept.
  Outputs by_every_class() const {
    const Value by_class = permute(scores_, {1, 0});
    const Value found = survivors(by_class, std::max<Index>(in_.integer("detections_per_class", 100), 1));
    const Value scores =
        where(found < 0, like(by_class, -INFINITY), pick_in_rows(by_class, at_least(found, 0)));
    const Value best = squeeze(
        sorted_positions(reshape(scores, {1, scores.count()}), true, std::min(most_, scores.count())), {0});
    const Chosen chosen{gather(reshape(found, {found.count()}), best, 0),
                        gather(reshape(scores, {scores.count()}), best, 0)};
    return results(chosen, unsqueeze(gather(boxes_, chosen.boxes, 0), 1),
                   unsqueeze(best / static_cast<double>(found.size(1)), 1), unsqueeze(chosen.scores, 1), 1);
  }

 private:
  Value decoded_boxes() const {
    const Value codes = squeeze(real_input(in_, 0), {0});
    const Value anchors = real_input(in_, 2);
    const auto pair = [&](Index first, const char* y_scale, const char* x_scale) {
      return slice(codes, 1, first, 2) /
             numbers(in_.builder(), {in_.required<float>(y_scale), in_.required<float>(x_scale)}, codes.type);
    };
    const Value centre = pair(0, "y_scale", "x_scale") * slice(anchors, 1, 2, 2) + slice(anchors, 1, 0, 2);
    const Value half = exp(pair(2, "h_scale", "w_scale")) * 0.5 * slice(anchors, 1, 2, 2);
    return concat({centre - half, centre + half}, 1);
  }

  Value survivors(const Value& by_class, Index most) const {
    const Value scores = unsqueeze(by_class, 0);
    const Value passes =
        apply(Fn::less_equal, {like(scores, in_.required<float>("nms_score_threshold")), scores});
    return suppress({unsqueeze(boxes_, 0), scores, passes}, {in_.required<float>("nms_iou_threshold"), most,
                                                             [](const Value& boxes) { return boxes; }})
        .boxes;
  }

  /// The values are [detections, classes of each, ...], and each detection takes `pitch` places.
  Outputs results(const Chosen& chosen, const Value& boxes, const Value& classes, const Value& scores,
                  Index pitch) const {
    const auto listed = [&](const Value& x) {
      const Value rows = zero_filled(chosen, with_length(cast(x, DataType::float32), 1, pitch), most_);
      const Value flat = reshape(rows, joined({1, most_ * pitch}, slice_of(x.shape(), 2, x.rank())));
      return with_length(flat, 1, most_ * for_each_);
    };
    return {{listed(boxes), listed(classes), listed(scores),
             reshape(cast(count_of(chosen), DataType::float32), {1})}};
  }

  const Call& in_;
  Index most_;
  Index for_each_;
  Value scores_;  ///< [anchors, classes]
  Value boxes_;
};

constexpr OpRow detection_rows[] = {
    {"tflite.NonMaxSuppression", 5, 6, "", non_max_suppression},
    {"tflite.DetectionPostProcess", 3, 3,
     "detections_per_class h_scale max_classes_per_detection max_detections nms_iou_threshold "
     "nms_score_threshold "
     "num_classes use_regular_nms w_scale x_scale y_scale",
     [](const Call& in) {
       return in.flag("use_regular_nms") ? PostProcess(in).by_every_class() : PostProcess(in).by_best_class();
     }},
};

}  // namespace

std::span<const OpRow> tflite_detection_ops() { return detection_rows; }

}  // namespace anygpu::detail
