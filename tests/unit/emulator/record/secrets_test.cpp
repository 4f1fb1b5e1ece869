#include "emulator/record/secrets.hpp"
#include "emulator/record/secret_names.hpp"

#include "emulator/job/job_secrets.hpp"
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

}  // namespace
}  // namespace smcluster
