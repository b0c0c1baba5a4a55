#include "formats/flat_table.hpp"

#include "anygpu/error.hpp"

namespace anygpu::detail {
namespace {

void require(bool verified) {
  if (!verified) throw ModelError("the file is truncated or damaged; download or convert the model again");
}

const std::uint8_t* root_of(flatbuffers::Verifier& verifier, std::string_view buffer) {
  const flatbuffers::uoffset_t offset = verifier.VerifyOffset(0);
  require(offset != 0);
  return reinterpret_cast<const std::uint8_t*>(buffer.data()) + offset;
}

}  // namespace

FlatTable::FlatTable(flatbuffers::Verifier& verifier, std::string_view buffer)
    : FlatTable(verifier, root_of(verifier, buffer)) {}

FlatTable::FlatTable(flatbuffers::Verifier& verifier, const std::uint8_t* table)
    : verifier_(&verifier), table_(reinterpret_cast<const flatbuffers::Table*>(table)) {
  if (table) require(verifier.VerifyTableStart(table) && verifier.EndTable());
}

const std::uint8_t* FlatTable::field(Slot slot, std::size_t size) const {
  const std::uint8_t* at =
      table_ ? table_->GetAddressOf(flatbuffers::FieldIndexToOffset(slot.index)) : nullptr;
  if (at) require(verifier_->VerifyFromPointer(at, size));
  return at;
}

const std::uint8_t* FlatTable::follow(const std::uint8_t* offset) const {
  if (!offset) return nullptr;
  const flatbuffers::uoffset_t distance = verifier_->VerifyOffset(offset, 0);
  require(distance != 0);
  return offset + distance;
}

std::optional<std::string_view> FlatTable::bytes(Slot slot, std::size_t element_size) const {
  const std::uint8_t* vector = follow(field(slot, sizeof(flatbuffers::uoffset_t)));
  if (!vector) return std::nullopt;
  require(verifier_->VerifyVectorOrString(vector, element_size));
  return std::string_view(reinterpret_cast<const char*>(vector) + sizeof(flatbuffers::uoffset_t),
                          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * element_size);
}

FlatTable FlatTable::table(Slot slot) const {
  return {*verifier_, follow(field(slot, sizeof(flatbuffers::uoffset_t)))};
}

std::vector<FlatTable> FlatTable::tables(Slot slot) const {
  const std::string_view offsets = bytes(slot, sizeof(flatbuffers::uoffset_t)).value_or("");
  std::vector<FlatTable> found;
  for (std::size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
    found.push_back({*verifier_, follow(reinterpret_cast<const std::uint8_t*>(&offsets[at]))});
  }
  return found;
}

}  // namespace anygpu::detail
