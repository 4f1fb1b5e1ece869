#include "emulator/serve/job_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <thread>

#include "emulator/common/program.hpp"
#include "emulator/job/job_secrets.hpp"
#include "emulator/record/record_file.hpp"
#include "emulator/serve/http.hpp"
#include "emulator/serve/job_description.hpp"
#include "emulator/serve/job_runner.hpp"

namespace smcluster::api {
namespace {

constexpr int state_format = 1;
constexpr const char* server_ended =
    "InternalServerError: smcluster serve ended while the job was running";

void mask(Json& value, const Secrets& secrets) {
  if (value.is_string()) value = secrets.masked(value.get<std::string>());
  if (!value.is_structured()) return;
  for (Json& part : value) mask(part, secrets);
}

}  // namespace

JobStore::JobStore(JobSettings settings) : settings_(std::move(settings)) {
  fs::create_directories(settings_.state);
}

JobStore::~JobStore() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  for (const auto& [name, job] : live_) {
    if (job.pid != 0) kill(job.pid, SIGTERM);
  }
  job_ended_.wait(lock, [this] { return live_.empty(); });
}

Words JobStore::command_for(const std::string& name) const {
  Words command = settings_.run_command;
  append(command, {"--out", run_folder(name)});
  return command;
}

void JobStore::save(const Json& description) const {
  Json stored = {{"format", state_format}, {"job", description}};
  Secrets secrets;
  add_secrets_of(read_job(description), secrets);
  for (const char* field : {"HyperParameters", "Environment", "AlgorithmSpecification"}) {
    if (description.contains(field)) mask(stored["job"][field], secrets);
  }
  write_atomically(settings_.state / text_member(description, "TrainingJobName") / "job.json",
                   to_text(stored, 2), 0600);
}

void JobStore::start(const Json& request, const std::string& arn) {
  const std::string name = request["TrainingJobName"];
  const fs::path folder = settings_.state / name;
  Words check = command_for(name);
  check.emplace_back("--check");
  RunProcess checker(check, settings_.environment, to_text(request));
  const Captured verdict = checker.follow(name);
  checker.reap();
  if (verdict.exit_code == exit_bad_input)
    throw ApiError(400, "ValidationException", replace_all(verdict.output, "/dev/stdin: ", ""));

  const std::lock_guard lock(mutex_);
  fs::create_directory(folder);
  // The lock tells any server that the job is alive.
  Fd alive = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (flock(alive.get(), LOCK_EX | LOCK_NB) != 0 || is_present(folder / "job.json")) {
    throw ApiError(400, "ResourceInUse",
                   "Training job names must be unique within an AWS account and region, and a "
                   "training job with this name already exists (" +
                       arn + ")");
  }
  Json description = describe_new_job(request, arn);
  save(description);
  std::thread([this, request, description, held = std::move(alive)] {
    run(request, description);
  }).detach();
  requests_[name] = request;
  live_[name] = {};
}

void JobStore::run(const Json& request, Json description) {
  const std::string name = request["TrainingJobName"];
  std::optional<RunProcess> process;
  std::unique_lock lock(mutex_);
  try {
    live_[name].pid =
        process.emplace(command_for(name), settings_.environment, to_text(request)).pid();
    if (closing_ || live_[name].stop_requested) kill(process->pid(), SIGTERM);
    lock.unlock();
    const Captured result = process->follow(name);
    const bool recorded =
        result.exit_code != exit_bad_input && is_present(run_folder(name) / "record.json");
    if (recorded) add_record(description, read_record(run_folder(name)));
    lock.lock();
    if (live_[name].stop_requested && result.exit_code > 128) {
      conclude_job(description, "Stopped", "");
    } else if (result.exit_code > 128 || !recorded) {
      conclude_job(description, "Failed",
                   closing_ ? server_ended : "InternalServerError: " + result.output);
    }
    save(description);
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "[%s] %s\n", name.c_str(),
            error.what());  // With its lock gone, it reads as Failed.
  }
  if (!lock.owns_lock()) lock.lock();
  if (process) process->reap();
  live_.erase(name);
  job_ended_.notify_all();
}

void JobStore::stop(const std::string& name) {
  const std::string status = describe(name)["TrainingJobStatus"];
  const std::lock_guard lock(mutex_);
  const auto job = live_.find(name);
  if (job == live_.end())
    throw ApiError(
        400, "ValidationException",
        "The request was rejected because the training job is in status " + status + ".");
  if (!std::exchange(job->second.stop_requested, true) && job->second.pid != 0)
    kill(job->second.pid, SIGTERM);
}

Json JobStore::describe(const std::string& name) {
  const fs::path folder = settings_.state / name;
  if (!is_shell_name("_" + replace_all(name, "-", "")) || !is_present(folder / "job.json")) {
    throw ApiError(400, "ValidationException", "Requested resource not found.");
  }
  const std::lock_guard lock(mutex_);
  const bool alive = flock(open_file(folder, O_RDONLY | O_DIRECTORY).get(), LOCK_SH | LOCK_NB) != 0;
  const Json stored = read_json(folder / "job.json", 16 * megabyte);
  if (member(stored, "format") != state_format)
    throw std::runtime_error(folder.string() + " is from a newer smcluster; upgrade this one");
  Json description = stored["job"];
  if (requests_.contains(name)) description.update(requests_[name]);
  if (description["TrainingJobStatus"] != "InProgress") return description;
  if (!alive) {
    conclude_job(description, "Failed", server_ended);
  } else if (live_.contains(name) && live_[name].stop_requested) {
    enter_status(description, "Stopping", "Stopping", "Stopping the training job");
  } else if (is_present(run_folder(name) / "hosts")) {
    enter_status(description, "InProgress", "Training",
                 "Training image download completed. Training in progress.");
  }
  return description;
}

Words JobStore::names() const {
  Words names = names_in(settings_.state);
  std::erase_if(names, [&](const std::string& name) {
    return !is_present(settings_.state / name / "job.json");
  });
  return names;
}

}  // namespace smcluster::api
