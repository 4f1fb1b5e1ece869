#include "launcher/run/error_capture.hpp"

#include <cctype>
#include <utility>

#include "launcher/support/text.hpp"

namespace smcluster {
namespace {

constexpr size_t kept_bytes = size_t{256} * 1024;
constexpr std::string_view gloo_abort =
    "terminate called after throwing an instance of 'gloo::EnforceNotMet'";
constexpr std::string_view traceback_start = "Traceback (most recent call last):";

/// Removes mpirun's "[1,0]<stderr>:", which starts each piece that it read, and PyTorch's "[rank0]:
/// ".
std::string without_tags(std::string_view tagged) {
  constexpr std::string_view stream = "]<stderr>:";
  std::string line;
  for (size_t end = tagged.find(stream); end != std::string_view::npos; end = tagged.find(stream)) {
    line += tagged.substr(0, std::min(tagged.rfind('[', end), end));
    tagged.remove_prefix(end + stream.size());
  }
  line += tagged;
  const size_t rank = line.find("]: ");
  return trim(line).starts_with("[rank") && rank != std::string::npos ? line.substr(rank + 3)
                                                                      : line;
}

bool is_exception_line(std::string_view line) {
  const std::string name = replace_all(trim(line.substr(0, line.find(':'))), ".", "");
  const bool identifier = std::all_of(name.begin(), name.end(), [](unsigned char letter) {
    return isalnum(letter) != 0 || letter == '_';
  });
  return identifier && !name.empty() && !line.starts_with("  ");
}

/// Torchrun and SDK v3's drivers add tracebacks of their own, which say nothing of the cause.
bool is_runner_traceback(const Words& lines) {
  const bool is_drivers =
      has_text(lines.back(), "CalledProcessError") && has_text(lines[1], "/sm_drivers/");
  return is_drivers || has_text(lines.back(), "ChildFailedError") ||
         has_text(lines.back(), "SignalException");
}

}  // namespace

void ErrorCapture::add(std::string_view bytes) {
  const size_t overlap = std::min(recent_.size(), gloo_abort.size());
  recent_ += bytes;
  const auto fresh = std::string_view(recent_).substr(recent_.size() - bytes.size() - overlap);
  saw_gloo_abort_ = saw_gloo_abort_ || has_text(fresh, gloo_abort);
  if (recent_.size() > 4 * kept_bytes) recent_.erase(0, recent_.size() - kept_bytes);
}

std::string ErrorCapture::explanation(size_t limit) const {
  Words plain;
  Words traceback;
  Words best;
  for (const auto& tagged : split(recent_, "\r\n")) {
    const std::string line = without_tags(tagged);
    const bool starts_traceback = trim(line).ends_with(traceback_start);
    if (starts_traceback) traceback.clear();
    if (!starts_traceback && traceback.empty()) {
      if (!has_text(line, "torch/distributed/")) plain.emplace_back(line);
      continue;
    }
    traceback.emplace_back(line);
    if (starts_traceback || !is_exception_line(line)) continue;
    if (is_runner_traceback(traceback)) break;
    best = std::exchange(traceback, {});
    plain.clear();
  }
  // Long after a traceback, it was probably caught and only printed.
  constexpr size_t lines_that_may_follow = 60;
  if (plain.empty()) plain = traceback;
  std::string text =
      join(best.empty() || plain.size() > lines_that_may_follow ? plain : best, "\n");
  if (text.size() <= limit) return text;
  const size_t next_line = text.find('\n', text.size() - limit);
  if (next_line != std::string::npos) return text.substr(next_line + 1);
  return text.substr(text.rfind('\n') + 1, limit);
}

}  // namespace smcluster
