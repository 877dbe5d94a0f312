#include "os/loader.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <span>

namespace usage_adapter {
namespace {

int ForgetPagesOf(dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
  // The program itself has no name, and the kernel's own library no file.
  if (*library->dlpi_name != '/') return 0;
  const uintptr_t page = getauxval(AT_PAGESZ);
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    const uintptr_t first = (start + page - 1) / page * page;
    const uintptr_t last = (start + segment.p_memsz) / page * page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void ForgetLoadersPages() { dl_iterate_phdr(ForgetPagesOf, nullptr); }

}  // namespace usage_adapter
