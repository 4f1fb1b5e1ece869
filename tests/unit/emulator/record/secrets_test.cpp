#include "emulator/record/secrets.hpp"
#include "emulator/record/secret_names.hpp"

#include <fcntl.h>

#include "emulator/job/job_secrets.hpp"
#include "emulator/supervise/host_log.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(Secrets, AreKnownByName) {
  for (const char* name :
       {"AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "hub_token", "db-password", "apiKey", "WANDB_API_KEY",
        "PGPASSWORD", "token2", "HF_KEY", "KAGGLE_KEY", "API_KEY_WANDB", "ACME_KEY",
        "hf_token_read", "TOKEN_HF", "secret_for_db"}) {
    EXPECT_TRUE(is_secret_name(name)) << name;
  }
  for (const char* name :
       {"max_tokens", "tokenizer", "pad_token", "token_limit", "label_key", "AWS_ACCESS_KEY_ID",
        "PWD", "PATH", "", "sort_key", "SORT_KEY", "S3_KEY", "pad_token_id", "token_dropout",
        "HF_TOKEN_PATH", "secret_name", "key"}) {
    EXPECT_FALSE(is_secret_name(name)) << name;
  }
}

TEST(Secrets, ANameThatCouldBeEitherGoesByItsValue) {
  EXPECT_TRUE(is_secret("acme_key", "9f8a7b6c5d4e3f2a1b0c"));
  EXPECT_FALSE(is_secret("acme_key", "validation_accuracy_top5"));
  EXPECT_FALSE(is_secret("cache_key", "9f8a7b6c5d4e3f2a1b0c"));
}

TEST(Secrets, AreFoundInsideValuesAndCommands) {
  Job job;
  job.hyperparameters = {{"config", R"({"log": {"api_key": "first"}, "name": "kept"})"},
                         {"use_auth_token", "true"},
                         {"sagemaker_mpi_custom_mpi_options", "-x HF_TOKEN=second"}};
  job.command = {"python", "t.py", "--hub-token", "third"};
  Secrets secrets;
  add_secrets_of(job, secrets);
  EXPECT_EQ(secrets.masked("first second third kept true"), "*** *** *** kept true");
}

TEST(HostLog, NoWayOfCuttingTheOutputChangesOrLeaksIt) {
  Secrets secrets;
  secrets.add_from(Environment{{"TOKEN", "s3cr3t"}});
  const TemporaryFolder folder;
  const Fd nowhere = open_file("/dev/null", O_WRONLY);
  Console console(nowhere.get());
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const std::string text =
        random_text(random, {"s3cr3t", "s3", "\n", "\r", "\r\n", "a", std::string(65530, 'x')}, 12);
    const fs::path file = folder.path() / std::to_string(round);
    HostLog log(file, "", secrets, console, {});
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % (text[at] == 'x' ? 20000 : 4);
      log.add(std::string_view(text).substr(at, size));
    }
    log.finish();
    ASSERT_TRUE(read_file(file) == replace_all(text, "s3cr3t", "***")) << round;
  }
}

}  // namespace
}  // namespace smcluster
