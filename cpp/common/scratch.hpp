// Uninitialised working memory. Faulting a large block in, page by page, can take longer than the work done in it, and
// the allocator may hand it back to the system after each call. So a thread keeps some large blocks for its next call.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace unbraid {

class Scratch {
 public:
  Scratch(std::size_t bytes, std::size_t alignment) {
    if (bytes < kHugePage) {
      block_ = allocate(bytes, alignment);
      return;
    }
    if (!kept_.empty()) {
      block_ = std::move(kept_.back());
      kept_.pop_back();
    }
    if (block_.bytes >= bytes) return;
    block_ = allocate((bytes + kHugePage - 1) / kHugePage * kHugePage, kHugePage);
#ifdef MADV_HUGEPAGE
    madvise(data(), block_.bytes, MADV_HUGEPAGE);
#endif
  }

  Scratch(Scratch&&) = default;

  ~Scratch() {
    std::size_t total = block_.bytes;
    for (const Block& block : kept_) total += block.bytes;
    if (data() && block_.bytes >= kHugePage && total <= kMostKept) kept_.push_back(std::move(block_));
  }

  void* data() const { return block_.data.get(); }

 private:
  static constexpr std::size_t kHugePage = 2 << 20, kMostKept = 64 << 20;

  struct Release {
    std::align_val_t alignment;
    void operator()(void* data) const { operator delete(data, alignment); }
  };

  struct Block {
    std::unique_ptr<void, Release> data;
    std::size_t bytes;
  };

  static Block allocate(std::size_t bytes, std::size_t alignment) {
    const Release release{std::align_val_t{alignment}};
    return {{operator new(bytes, release.alignment), release}, bytes};
  }

  static inline thread_local std::vector<Block> kept_;
  Block block_{};
};

}  // namespace unbraid
