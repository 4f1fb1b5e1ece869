#include "emulator/record/report.hpp"

#include <fmt/format.h>

#include "launcher/support/text.hpp"

namespace smcluster {
namespace {

constexpr size_t max_brief_hosts = 16;

Words words_in(const Json& list) {
  Words words;
  for (const Json& word : list)
    words.push_back(word.is_string() ? word.get<std::string>() : to_text(word));
  return words;
}

/// mpirun's line is mostly the same for every job.
std::string brief_command(const Words& argv) {
  Words kept;
  size_t folded = 0;
  const bool mpirun = argv[0] == "mpirun";
  for (size_t i = 0; i < argv.size(); ++i) {
    const bool option = mpirun && is_one_of(argv[i], {"-x", "-mca"});
    if (option) {
      ++folded;
      i += argv[i] == "-x" ? 1 : 2;
      continue;
    }
    const std::string name = fs::path(argv[i]).filename();
    const bool python = argv[i].starts_with("/") && name.starts_with("python");
    if (folded > 0 && (python || argv[i] == "/bin/sh"))
      kept.push_back(fmt::format("[{} -x and -mca options]", std::exchange(folded, 0)));
    kept.push_back(shell_quote(python ? name : argv[i]));
  }
  return join(kept, " ");
}

std::string rendezvous_of(const Json& env) {
  Words settings;
  for (const char* name : {"MASTER_ADDR", "MASTER_PORT", "TF_CONFIG"}) {
    if (env.contains(name)) settings.push_back(name + ("=" + text_member(env, name)));
  }
  return join(settings, " ");
}

std::string format_hosts(const Json& hosts, Detail detail) {
  if (hosts.empty()) return {};
  const size_t width = std::max<size_t>(4, text_member(hosts.back(), "name").size());
  std::string table;
  const auto row = [&](std::string_view host, std::string_view exit, std::string_view kind,
                       const std::string& text) {
    const bool cut = detail == Detail::brief && text.size() > 500;
    table += fmt::format("{:<{}}  {:<4}  {:<14}  {}{}", host, width, exit, kind,
                         cut ? text.substr(0, 500) : text, cut ? "..." : "");
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  };
  row("host", "exit", "runner", "command");
  const size_t shown =
      detail == Detail::full ? hosts.size() : std::min(hosts.size(), max_brief_hosts);
  for (size_t i = 0; i < shown; ++i) {
    const Json& runner = member(hosts[i], "runner");
    const Words argv = words_in(member(runner, "argv"));
    const Json& code = member(hosts[i], "exit_code");
    row(text_member(hosts[i], "name"), code.is_null() ? "-" : to_text(code),
        text_member(runner, "kind", "-"),
        argv.empty() || detail == Detail::full ? shell_join(argv) : brief_command(argv));
    if (const std::string settings = rendezvous_of(member(runner, "env")); !settings.empty())
      row("", "", "", settings);
    for (const Json& rank : member(hosts[i], "ranks")) {
      const Json& env = member(rank, "env");
      row("", "", "rank " + text_member(env, "RANK", text_member(env, "OMPI_COMM_WORLD_RANK")),
          shell_join(words_in(member(rank, "argv"))));
    }
  }
  if (shown < hosts.size())
    table += fmt::format("and {} more hosts, which `smcluster show` lists\n", hosts.size() - shown);
  return table;
}

std::string format_findings(const Json& findings) {
  std::string text;
  for (const Json& finding : findings) {
    Words hosts = words_in(member(finding, "hosts"));
    if (hosts.size() > 4) hosts = {hosts[0], hosts[1], fmt::format("{} more", hosts.size() - 2)};
    text +=
        fmt::format("{} {} ({}): {}\n", text_member(finding, "severity"),
                    text_member(finding, "id"), join(hosts, ", "), text_member(finding, "message"));
  }
  return text.empty() ? "" : "\n" + text;
}

/// What a launcher picked out of the log or the script left as its reason, else the log's end.
std::string error_to_show(const std::string& reason, const std::string& log_tail) {
  constexpr std::string_view label = "\nErrorMessage \"";
  const size_t found = reason.find(label);
  if (found == std::string::npos) return log_tail + (log_tail.empty() ? "" : "\n") + reason;
  const std::string rest = reason.substr(found + label.size());
  const std::string picked =
      rest.substr(0, std::min(rest.find("\"\nCommand "), rest.find("\"\nExtraInfo ")));
  return picked.empty() ? log_tail : picked;
}

std::string format_verdict(const Json& record) {
  std::string text = "\n";
  for (const auto& metric : member(record, "metrics").items()) {
    text += fmt::format("metric {} = {}\n", metric.key(), to_text(member(metric.value(), "value")));
  }
  const std::string secondary = text_member(record, "secondary_status");
  const size_t count = record["hosts"].size();
  text += fmt::format("{}{}: {} on {} host{} ({}{})\n", text_member(record, "status"),
                      secondary == "MaxRuntimeExceeded" ? ", MaxRuntimeExceeded" : "",
                      text_member(record, "job"), count, count == 1 ? "" : "s",
                      text_member(record, "isolation", "killed"),
                      member(record, "dry_run") == true ? ", dry run" : "");
  const std::string failed = text_member(record, "failed_host");
  for (const Json& host : record["hosts"]) {
    if (text_member(host, "name") != failed) continue;
    const std::string error =
        error_to_show(text_member(record, "failure_reason"), text_member(host, "error"));
    text += fmt::format("{} failed first, with exit code {}:\n    {}\n", failed,
                        to_text(member(host, "exit_code")), replace_all(error, "\n", "\n    "));
  }
  return text;
}

}  // namespace

std::string format_report(const Json& record, Detail detail) {
  return format_hosts(record["hosts"], detail) + format_findings(member(record, "findings")) +
         format_verdict(record);
}

}  // namespace smcluster
