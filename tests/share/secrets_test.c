#include "base/random.h"
#include "share/secret_text.h"
#include "share/secrets.h"
#include "tests/support/support.h"

/* Tokens are put together here, so that no scanner takes this file for a leak. */
#define RANDOM "q7Zp2Lx9Vb4Nc8Rt1Ky6Hd3Mf5Gw0Js7Ua2E"
#define COMMIT "9d30a63f1b2c4d5e6f708192a3b4c5d6e7f80912"
#define UUID "3f2a9c1e-7b4d-4e8a-9c6f-1d5b8e2a7c40"

static void secret_variables_are_known(void **state UNUSED) {
    static const char *const variables[] = {
        "TOKEN=value",
        "GITHUB_TOKEN=abc",
        "CI_JOB_TOKEN=abc",
        "npm_config__authToken=abc",
        "TF_TOKEN_app_terraform_io=" RANDOM,
        "PGPASSWORD=postgres",
        "DB_PASSWORD=123456",
        "DB_PASSWORD2=a b",
        "DB_PASS=hunter2",
        "PASS=hunter2",
        "TOKEN=123456",
        "MYSQL_DSN=app:hunter2@tcp(db:3306)/app",
        ("VAULT_SECRET_ID=" RANDOM),
        "MYSQL_PWD=hunter2",
        "SSHPASS=hunter2",
        "SECRET_KEY_BASE=abc",
        "AWS_SECRET_ACCESS_KEY=/" RANDOM,
        "OPENAI_API_KEY=abc",
        "MAILGUN_KEY=" RANDOM,
        "AZURE_DEVOPS_EXT_PAT=" RANDOM,
        "BW_SESSION=" RANDOM "/" RANDOM "==",
        "OP_SESSION_my=" RANDOM,
        "OP_SESSION_store=" RANDOM,
        "OP_SESSION_X7KQ2M4ZPBHV3N6RTW5YJD2LCA=" RANDOM,
        "PHPSESSID=" RANDOM,
        "TEAMS_WEBHOOK_URL=https://teams.invalid/hooks/" UUID "@" UUID "/IncomingWebhook",
        "ALERT_WEBHOOK=https://chat.invalid/a/rather/long/path/of/words?id=" RANDOM,
        "A=https://corp.webhook.office.com/webhookb2/" UUID,
        "BLOB_URL=https://a.blob.invalid/c/d.json?sv=2022-11-02&sp=r&sig=" RANDOM "%2B%3D",
        "A=https://b.invalid/o?X-Amz-Expires=60&X-Amz-Signature=" COMMIT,
        "STORAGE_SAS=" RANDOM,
        "CONNECTION=Endpoint=sb://bus;SharedAccessSignature=" RANDOM,
        "BASIC_AUTH=me:hunter2",
        "A=ghp_" RANDOM,
        "A=sk-ant-api03-" RANDOM,
        "A=AKIA"
        "ABCDEFGHIJKLMNOP",
        "A=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." RANDOM,
        "A=-----BEGIN PRIVATE"
        " KEY-----\n" RANDOM,
        "A={\"k\": \"-----BEGIN PRIVATE"
        " KEY-----\\n" RANDOM "\"}",
        "DATABASE_URL=postgres://app:password@localhost/app",
        "REDIS_URL=redis://:hunter2@cache:6379",
        "https_proxy=http://me:p@ss@proxy:3128",
        "SENTRY_DSN=https://" RANDOM "@sentry.invalid/1",
        "JDBC=jdbc:postgresql://db/app?user=me&password=hunter2",
        "CONNECTION=Server=db;Uid=me;Pwd=hunter2;",
        "CONNECTION=host=db password='hunter 2'",
        "STORAGE=AccountName=a;AccountKey=" RANDOM "==",
        "MAVEN_OPTS=-Xmx1g -Ddb.password=hunter2",
        "PYTEST_ADDOPTS=-x --api-key abc",
        "GIT_CONFIG_VALUE_0=AUTHORIZATION: basic bWU6aHVudGVyMg==",
        "OTEL_EXPORTER_OTLP_HEADERS=x-api-key=abc",
        "HEADER=Bearer " RANDOM,
        "DOCKER_AUTH_CONFIG={\"auths\":{\"r\":{\"auth\":\"bWU6aHVudGVyMg==\"}}}",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        if (!secrets_in_variable(variables[i]))
            fail_msg("missed %s", variables[i]);
}

static void settings_are_not_secrets(void **state UNUSED) {
    static const char *const variables[] = {
        "TOKENIZERS_PARALLELISM=false",
        "MAX_TOKENS=100",
        "MAX_TOKEN=4096",
        "TOKEN_LIMIT=8k",
        "TOKEN_BUCKET=leaky",
        "EOS_TOKEN=[END]",
        "TIKTOKEN_CACHE_DIR=cache",
        "GITHUB_TOKEN=",
        "PWD=/home/me/secret",
        "OLDPWD=/tmp",
        "GIT_AUTHOR_NAME=Ann Key",
        "KEYBOARD=us",
        "MONKEY=patch",
        "SORT_KEY=name",
        ("CACHE_KEY=" RANDOM),
        "GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D",
        ("GITHUB_SHA=" COMMIT),
        ("WEBHOOK_COMMIT=" COMMIT),
        ("WEBHOOK_SOURCE_URL=https://git.invalid/a/b/commit/" COMMIT),
        "WEBHOOK_URL=http://localhost:8080/hooks/build",
        ("WEBHOOK_URL=https://" RANDOM ".invalid/hook"),
        "XDG_SESSION_TYPE=wayland",
        ("XDG_SESSION_ID=" UUID),
        ("TERM_SESSION_ID=" UUID),
        ("DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus,guid=" COMMIT),
        "DESKTOP_SESSION=ubuntu",
        ("SESSION=/tmp/" RANDOM),
        ("SESSION_DIR=tmp/" RANDOM),
        "SIGNATURE_ALGORITHM=EcdsaSecp256r1Sha256",
        "SIG=TERM",
        "GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json",
        "GOOGLE_APPLICATION_CREDENTIALS=key.json",
        "SSH_KEY=~/.ssh/id_rsa",
        "POSTGRES_PASSWORD_FILE=db",
        "PASSWORD_MIN_LENGTH=8",
        "SECRET_NAME=prod-db",
        "SKIP_SECRETS=1",
        "SHOULD_PASS=maybe",
        "BYPASS=cache",
        "PASS=inline",
        "MAX_TOKENS=131072",
        "GIT_ASKPASS=echo",
        "SSH_AUTH_SOCK=/tmp/ssh-XXXXq7Zp2L/agent.1",
        "POSTGRES_HOST_AUTH_METHOD=trust",
        "AUTH=ldap",
        "PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring",
        "DATABASE_URL=postgres://app@localhost:5432/app",
        "REMOTE=ssh://git@host:22/a@b",
        "PACKAGE=https://host:8080/@scope/name",
        "PYTEST_ADDOPTS=-k test_password --max-tokens 5",
        "CFLAGS=-O2 -DUSE_PASSWORD=1",
        "ASAN_OPTIONS=detect_leaks=0:abort_on_error=1",
        "LS_COLORS=rs=0:di=01;34:*.key=01;31:",
        "PATH=/nix/store/0c7b1x9z5l2m8n4p6q3r7s1v5w9y2a4d-sk-tools/bin",
        "BASH_FUNC_get_token%%=() { token=abc; }",
        "CI=true",
        "NO_VALUE",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        if (secrets_in_variable(variables[i]))
            fail_msg("%s has %s", variables[i], secrets_in_variable(variables[i]));
}

static void what_is_found_lies_in_the_text(void **state UNUSED) {
    static const char *const pieces[] = {
        "://",  ":",   "@",  "=",    "\"",
        "'",    " ",   "\n", "--",   "password",
        "eyJ",  "key", ".",  "ghp_", "Bearer ",
        RANDOM, "\\n", "$",  "pwd",  "PRIVATE KEY-----",
        "/",    "%",   "_",  "\xff", "Authorization",
    };
    uint64_t found = 0;
    for (uint64_t seed = 0; seed < property_cases(20000); seed++) {
        struct random random = random_seeded(seed, 0);
        AUTO_BUFFER struct buffer text = {0};
        for (uint64_t count = 1 + random_below(&random, 12); count > 0; count--)
            buffer_format(&text, "%s", pieces[random_below(&random, ARRAY_LENGTH(pieces))]);
        struct secret secret;
        if (!secret_find(&secret, (char *)text.data, text.size, random_below(&random, 3)))
            continue;
        found++;
        assert_true(secret.size > 0 && secret.start + secret.size <= text.size);
    }
    assert_true(found > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secret_variables_are_known),
        cmocka_unit_test(settings_are_not_secrets),
        cmocka_unit_test(what_is_found_lies_in_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
