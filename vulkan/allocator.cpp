#include "allocator.hpp"

#include <algorithm>

namespace anygpu::detail::vulkan {
namespace {

using Property = vk::MemoryPropertyFlagBits;

// Blocks grow with the memory in use, so that a small model takes little.
constexpr std::size_t smallest_block = std::size_t{1} << 20;
constexpr std::size_t largest_block = std::size_t{32} << 20;

/// Higher is better.
std::array<bool, 4> merit_of(vk::MemoryPropertyFlags properties, Purpose purpose, bool is_discrete) {
  const auto is = [&](Property property) { return static_cast<bool>(properties & property); };
  const bool local = is(Property::eDeviceLocal);
  const bool cached = is(Property::eHostCached);
  const bool coherent = is(Property::eHostCoherent);
  // The host reads uncached memory many times more slowly.
  if (purpose == Purpose::staging) return {cached, coherent, !local};
  // Memory that is both local and cached needs no copies. Other cached memory slows the GPU, which must snoop
  // the host's caches, and the part of a card's memory that the host can see is scarce.
  return {local, cached == local, is(Property::eHostVisible) != is_discrete, coherent};
}

}  // namespace

Allocator::Allocator(const Context& context)
    : context_(context),
      memory_(context.found().physical.getMemoryProperties()),
      atom_(context.found().physical.getProperties().limits.nonCoherentAtomSize) {}

std::vector<std::uint32_t> Allocator::types_for(std::uint32_t allowed, Purpose purpose) const {
  // Any other property, such as being protected, needs a feature that is not enabled.
  constexpr vk::MemoryPropertyFlags ordinary =
      Property::eDeviceLocal | Property::eHostVisible | Property::eHostCoherent | Property::eHostCached;
  std::vector<std::uint32_t> types;
  for (std::uint32_t type = 0; type < memory_.memoryTypeCount; ++type) {
    const vk::MemoryPropertyFlags properties = memory_.memoryTypes[type].propertyFlags;
    const bool suits = purpose == Purpose::compute || properties & Property::eHostVisible;
    if ((allowed >> type & 1) != 0 && (properties | ordinary) == ordinary && suits) types.push_back(type);
  }
  std::ranges::stable_sort(types, std::greater(), [&](std::uint32_t type) {
    return merit_of(memory_.memoryTypes[type].propertyFlags, purpose,
                    context_.found().capabilities.is_discrete);
  });
  return types;
}

Allocator::Part Allocator::take(const vk::MemoryRequirements& needs, Purpose purpose) {
  // All buffers have the same usage, and so the same alignment. Whole units of it keep every offset aligned.
  const std::size_t size = round_up(static_cast<Index>(needs.size),
                                    static_cast<Index>(std::max<std::size_t>(needs.alignment, atom_)));
  const std::scoped_lock lock(mutex_);
  for (const std::uint32_t type : types_for(needs.memoryTypeBits, purpose)) {
    if (const std::optional<Part> part = take_of_type(type, size)) return *part;
  }
  fail<DeviceError>(
      "{} is out of memory: no heap has room for {} more bytes; try smaller inputs or another device",
      context_.found().capabilities.info.id, size);
}

std::optional<Allocator::Part> Allocator::take_of_type(std::uint32_t type, std::size_t size) {
  const auto part_of = [&](Block& block) -> std::optional<Part> {
    const std::optional<std::size_t> offset = block.unused.take_lowest(size);
    if (!offset) return std::nullopt;
    ++block.parts;
    return Part{&block, *offset, size};
  };
  std::size_t held = 0;
  for (Block& block : blocks_) {
    if (block.type != type) continue;
    if (const std::optional<Part> part = part_of(block)) return part;
    if (block.size <= largest_block) held += block.size;
  }
  // A large buffer gets a block to itself, which goes back to the driver with it.
  const std::size_t shared = std::clamp(held, smallest_block, largest_block);
  if (size <= shared / 2 && add_block(type, shared)) return part_of(blocks_.back());
  blocks_.remove_if([](const Block& block) { return block.parts == 0; });
  return add_block(type, size) ? part_of(blocks_.back()) : std::nullopt;
}

/// False if its heap is full.
bool Allocator::add_block(std::uint32_t type, std::size_t size) {
  const auto [properties, heap] = memory_.memoryTypes[type];
  if (size > memory_.memoryHeaps[heap].size) return false;
  try {
    vk::raii::DeviceMemory memory(context_.device(), {.allocationSize = size, .memoryTypeIndex = type});
    void* mapped = properties & Property::eHostVisible ? memory.mapMemory(0, VK_WHOLE_SIZE) : nullptr;
    blocks_.push_back(
        {type, properties, std::move(memory), static_cast<std::byte*>(mapped), size, FreeList(size)});
    return true;
  } catch (const vk::OutOfDeviceMemoryError&) {
    return false;
  } catch (const vk::MemoryMapFailedError&) {
    return false;
  }
}

void Allocator::give_back(const Part& part) {
  const std::scoped_lock lock(mutex_);
  part.block->unused.give_back(part.offset, part.offset + part.size);
  if (--part.block->parts > 0) return;
  // One empty block is kept, or a buffer that comes and goes would call the driver each time.
  const Block* kept = part.block->size <= largest_block ? part.block : nullptr;
  blocks_.remove_if([&](const Block& block) { return block.parts == 0 && &block != kept; });
}

}  // namespace anygpu::detail::vulkan
