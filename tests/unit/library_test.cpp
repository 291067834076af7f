#include "os/library.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "unit/tracker_support.hpp"

namespace gpufacts::library_test {

/// Of the whole pages in the range.
std::ptrdiff_t absent_pages_in(std::span<unsigned char> bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  bytes = bytes.subspan(page - reinterpret_cast<std::uintptr_t>(bytes.data()) % page);
  std::vector<unsigned char> is_present(bytes.size() / page);
  EXPECT_EQ(mincore(bytes.data(), is_present.size() * page, is_present.data()), 0);
  return std::ranges::count(is_present, 0);
}

TEST(Library, PreparingStaticDataBringsInEveryPageAndChangesNothing) {
  const Library library = Library::load(STANDIN "/nvml/libnvidia-ml.so.1");
  ASSERT_TRUE(library.is_loaded()) << library.error();
  std::span<unsigned char> data;
  reinterpret_cast<void (*)(std::span<unsigned char>*)>(library.symbol("standin_static_data"))(&data);
  const auto written = data.first(1U << 20U);
  std::ranges::fill(written, 7);
  ASSERT_GT(absent_pages_in(data), 0);

  library.prepare_static_data();
  EXPECT_TRUE(eventually([&] { return absent_pages_in(data) == 0; }));
  std::size_t changed = 0;
  for (std::size_t index = 0; index < data.size(); ++index)
    changed += __atomic_load_n(&data[index], __ATOMIC_RELAXED) != (index < written.size() ? 7 : 0) ? 1 : 0;
  EXPECT_EQ(changed, 0);
}

}  // namespace gpufacts::library_test
