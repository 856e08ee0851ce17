#include "formats/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/shape_math.hpp"
#include "formats/json.hpp"
#include "formats/messages.hpp"

namespace taper::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used as they are stored");

// The file is the header's length in these bytes, the header in JSON, and the tensors' bytes.
constexpr std::size_t kLengthBytes = 8;

DType dtype_of(const Json& name) {
  constexpr std::pair<std::string_view, DType> kNames[] = {
      {"F32", DType::f32}, {"F64", DType::f64}, {"F16", DType::f16}, {"BF16", DType::bf16},
      {"I32", DType::i32}, {"I64", DType::i64}, {"U8", DType::u8},   {"BOOL", DType::boolean}};
  for (const auto& [known, dtype] : kNames) {
    if (name.string() == known) return dtype;
  }
  name.refuse("is ", excerpt(name.string()), ", which Taper does not have");
}

StoredTensor stored_tensor(std::string_view name, const Json& entry,
                           std::span<const std::byte> data) {
  StoredTensor tensor{std::string(name), dtype_of(entry["dtype"]), {}, {}};
  const std::vector<Json> sizes = entry["shape"].items();
  if (sizes.size() > kMaxRank) entry.refuse("has more than ", kMaxRank, " axes");
  for (const Json& size : sizes) tensor.shape.push_back(size.integer(0, kMaxElements));
  const std::int64_t count = checked_numel(excerpt(name), tensor.shape);
  const std::vector<Json> offsets = entry["data_offsets"].items();
  if (offsets.size() != 2) entry["data_offsets"].refuse("must hold a start and an end");
  const auto start = static_cast<std::uint64_t>(offsets[0].integer(0, kMaxElements));
  const auto end = static_cast<std::uint64_t>(offsets[1].integer(0, kMaxElements));
  const std::uint64_t needed = static_cast<std::uint64_t>(count) * size_of(tensor.dtype);
  if (start + needed != end) {
    entry.refuse("is ", tensor.shape, " of ", tensor.dtype, ", which takes ", needed,
                 " bytes, but its offsets are ", start, " and ", end);
  }
  if (end > data.size()) {
    fail("the file is truncated: ", excerpt(name), " ends at byte ", end, " of ", data.size());
  }
  tensor.bytes = data.subspan(start, needed);
  const auto is_bit = [](std::byte byte) { return byte <= std::byte{1}; };
  if (tensor.dtype == DType::boolean && !std::ranges::all_of(tensor.bytes, is_bit)) {
    entry.refuse("is of bool, but has values other than 0 and 1");
  }
  return tensor;
}

}  // namespace

bool is_safetensors(std::string_view content) {
  // No JSON text has a zero byte, and no header is long enough to need the length's last one.
  return content.size() > kLengthBytes && content[kLengthBytes - 1] == '\0' &&
         content[kLengthBytes] == '{';
}

std::vector<StoredTensor> parse_safetensors(std::string_view content) {
  if (!is_safetensors(content)) fail("this is not a safetensors file");
  std::uint64_t length = 0;
  content.copy(reinterpret_cast<char*>(&length), kLengthBytes);
  content.remove_prefix(kLengthBytes);
  if (length > content.size()) {
    fail("the file is truncated: its header claims ", length, " bytes of ", content.size());
  }
  const JsonDocument header =
      within("the header", [&] { return JsonDocument::parse(content.substr(0, length)); });
  const std::span<const std::byte> data = std::as_bytes(std::span(content.substr(length)));

  std::vector<StoredTensor> tensors;
  std::set<std::string_view> names;
  for (const auto& [name, entry] : header.root().members()) {
    if (!names.insert(name).second) entry.refuse("appears twice");
    if (name != "__metadata__") tensors.push_back(stored_tensor(name, entry, data));
  }
  std::ranges::sort(tensors, {}, [](const StoredTensor& tensor) {
    return std::pair(tensor.bytes.data(), tensor.bytes.size());
  });
  const std::byte* next = data.data();
  for (const StoredTensor& tensor : tensors) {
    if (tensor.bytes.data() != next) {
      fail(excerpt(tensor.name), tensor.bytes.data() < next ? " overlaps the tensor before it"
                                                            : " leaves a gap before it");
    }
    next += tensor.bytes.size();
  }
  if (const auto spare = data.data() + data.size() - next; spare != 0) {
    fail("the file has ", counted(spare, "byte"), " after its last tensor");
  }
  return tensors;
}

}  // namespace taper::formats
