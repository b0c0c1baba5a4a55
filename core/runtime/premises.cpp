#include "runtime/premises.hpp"

#include <algorithm>

namespace anygpu::detail {
namespace {

std::optional<Digest> contents_of(const Signature& signature) {
  return signature.constant ? std::optional(signature.constant->key) : std::nullopt;
}

}  // namespace

Premises::Premises(const SegmentStart& start, const Segment& segment) : answers_(start.answers) {
  for (const ValueId id : segment.reads) {
    const Signature& signature = start.live.at(id);
    values_.push_back({id, signature.type, signature.layout, contents_of(signature)});
  }
  if (start.in_place) in_place_ = *start.in_place;
}

bool Premises::hold_for(const SegmentStart& start) const {
  if (answers_ != start.answers || (start.in_place ? in_place_ != *start.in_place : in_place_.has_value()))
    return false;
  return std::ranges::all_of(values_, [&](const Seen& seen) {
    const auto live = start.live.find(seen.id);
    return live != start.live.end() && live->second.type == seen.type && live->second.layout == seen.layout &&
           contents_of(live->second) == seen.contents;
  });
}

}  // namespace anygpu::detail
