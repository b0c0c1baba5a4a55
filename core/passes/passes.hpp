#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Why a device, given by its position in the order of preference, cannot run an instruction.
using Refusal = std::function<std::optional<std::string>(const Instruction&, int device)>;

/// Drops the instructions that no output depends on.
void remove_dead_code(Function& function);

/// Marks the divisions and square roots whose last digits cannot matter: they reach no output, and nothing
/// that rounds or compares, except through a GEMM, a convolution or a normalisation, whose own errors are
/// larger.
void allow_approximations(Function& function);

struct Fallback {
  int node;  ///< -1 for work that belongs to no node.
  int device;
  bool refused;  ///< False if it was moved only to save transfers.
  std::string reason;
};

/// Gives each instruction the first device that takes it, then moves elementwise work that lies between
/// fallbacks to their device if that saves transfers. Returns the reason for each instruction that is not
/// on the first device. One that no device takes gets the device `device_count`.
std::vector<Fallback> place(Function& function, int device_count, const Refusal& refusal);

/// Merges elementwise instructions into the epilogues of their producers, where the device takes the result.
void fuse(Function& function, const Refusal& refusal);

/// Makes one product of those that multiply the same matrix by constant weights and have the same epilogue,
/// such as a transformer's Q, K and V, where the device takes the result. It comes after `fuse`.
void merge_sibling_products(Function& function, const Refusal& refusal);

/// Replaces a product, its softmax and the product that this weighs by one Attention, and lets each Attention
/// read its keys and values where they lie instead of their repeated copies. It comes before `place`.
void recognize_attention(Function& function);

/// Computes once the masks, positions and angles that each layer of a decoder asks for anew.
void share_repeated_work(Function& function);

/// Makes one Rotate of a head's norm, its turn and its write to the cache. It comes after `fuse`.
void merge_rotations(Function& function, const Refusal& refusal);

/// Lets the products of a few rows take on the RMS norm before them, and pairs one whose epilogue reads
/// another, as in a gated activation. It comes after `merge_sibling_products`.
void merge_into_products(Function& function, const Refusal& refusal);

/// Makes one PadMatrices of the Maps that lay out a convolution's image and fill its borders, where the
/// device takes it. It comes after `fuse`.
void merge_borders(Function& function, const Refusal& refusal);

/// Reorders instructions so that the work changes device as seldom as their dependencies allow.
void group_by_device(Function& function);

/// The nodes of both. That of the primitive stays first, since reports name the instruction after it.
std::vector<int> nodes_of(const Instruction& primitive, const Instruction& other);

/// For each storage, the positions of the instructions that write it and of those that read it.
struct Uses {
  std::vector<std::vector<int>> writers;
  std::vector<std::set<int>> readers;
  std::vector<bool> is_output;

  explicit Uses(const Function& function);

  /// Whether it only leads from one instruction to one other.
  bool is_private(StorageId storage) const {
    return writers[storage].size() == 1 && readers[storage].size() == 1 && !is_output[storage];
  }
};

}  // namespace anygpu::detail
