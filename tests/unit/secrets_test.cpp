// Each secret here is made up, and has "hush" in it wherever its shape allows.
#include "base/secrets.hpp"

#include <rapidcheck.h>

#include <random>

#include "unit/support.hpp"

namespace gpufacts::secrets_test {

using Words = std::vector<std::string>;

/// What is between « and » must be masked, and nothing else.
void expect_masks(std::string_view marked) {
  std::string text;
  std::string expected;
  for (auto start = marked.find("«"); start != marked.npos; start = marked.find("«")) {
    const std::size_t mark = std::string_view("«").size();
    const std::size_t end = marked.find("»");
    text.append(marked.substr(0, start)).append(marked.substr(start + mark, end - start - mark));
    expected.append(marked.substr(0, start)).append("***");
    marked.remove_prefix(end + mark);
  }
  text.append(marked);
  expected.append(marked);
  EXPECT_EQ(mask_secrets(text), expected);
  EXPECT_EQ(mask_secrets(expected), expected);
}

TEST(Secrets, InCommands) {
  for (const char* command : {
           "serve --api-key «hush» --hf-token=«hush» --port 80",
           "serve --api_key «123456» --wandb-key '«hush hush»' -Password «hush»",
           "vllm serve gpt2 --api-key «hush» «hush/2» --port 80",
           "proxy --api-key «hush1» «hush2» start config.yaml",
           "jupyter lab --NotebookApp.token=«hush» --gradio-auth «ada:hush»",
           "HF_TOKEN=«hush» PGPASSWORD=«hush» MY_KEY=«hush» HF_TOKEN_2=«hush» python train.py",
           "python train.py logger.neptune.token=«hush» +db.password=«hu(sh» lr=0.1 api={token: «hush»}",
           "sbatch --export=ALL,HF_TOKEN=«hush»,SEED=1 job.sh",
           R"(sh -c 'export WANDB_API_KEY=«hush»; python a.py --token=«hush»' && B_TOKEN="«hush»"&&ls)",
           R"(serve --config {"apiKey": "«hush»", "n": 1} --more "{\"password\":\"«hu sh»\"}")",
           "curl -H 'Authorization: Bearer «hush»' -H \"X-Api-Key:«hush»\" -u ada:«hush» host",
           "curl -H 'Cookie: «a=hush; b=hush»' --user=ada:«hush» host",
           "sshpass -p «hush» ssh -p 22 ada@host",
           "mysql -u ada -p«hush» data; redis-cli -a «hush»; docker login -u ada -p «hush»; wandb login «hush»",
           "aws configure set aws_secret_access_key «hush0hush1hush2HUSH3hush/4»",
           "fetch -k «0123abcd4567ef89a0b1c2d3» «hf_hush0hush1hush2hush3hush» «ghp_hush0hush1hush2hush3hush»",
           "connect Server=db;Pwd=«hush»;Port=1",
       })
    expect_masks(command);
}

TEST(Secrets, InPairsOfANameAndAValue) {
  for (const char* text : {
           R"(run --env [{"name":"DB_PASSWORD","value":"«hush»"},{"name":"SEED","value":"abc"}])",
           R"(run "{\"name\": \"HF_TOKEN\", \"value\": \"«hush»\"}")",
           "helm install --set env[0].name=DB_PASSWORD,env[0].value=«hush» --set env[1].name=MODE,env[1].value=fast",
           "aws deploy ParameterKey=DBPassword,ParameterValue=«hush» ParameterKey=Size,ParameterValue=large",
           "az keyvault secret set --name db-password --value «hush»",
           "- name: WANDB_API_KEY\n  value: «hush»\n- name: MODE\n  value: fast",
           R"({"name": "max_tokens", "value": "512"} {"name": "HF_TOKEN", "valueFrom": "store"})",
       })
    expect_masks(text);
}

TEST(Secrets, InPairsWhoseValueComesFirst) {
  for (const char* text : {
           R"([{"value":"abc","name":"SEED"},{"value":"«hu sh}»","name":"DB_PASSWORD"},{"value":"on","name":"LOG"}])",
           R"([{"name":"SEED","value":"abc"},{"value":"«hush»","type":"PLAINTEXT","name":"DB_PASSWORD"}])",
           "--set env[0].name=MODE,env[0].value=fast --set env[1].value=«hush» --set env[1].name=DB_PASSWORD",
           "aws deploy ParameterValue=large,ParameterKey=Size ParameterValue=«hush»,ParameterKey=DBPassword",
           "aws deploy ParameterKey=Size,ParameterValue=large ParameterKey=DBPassword,ParameterValue=«hush»",
           "az keyvault secret set --vault-name ours --value «hush» --name db-password",
           "- value: fast\n  name: MODE\n- value: «hush»\n  name: WANDB_API_KEY",
           R"({"name":"app","env":[{"value":"«my name hush»","name":"DB_PASSWORD"}]})",
           "train --clip-value 1.0 --name password-study",
       })
    expect_masks(text);
}

TEST(Secrets, InPairsOfOtherShapes) {
  for (const char* text : {
           "helm install --set env[0].name=DB_PASSWORD --set env[0].value=«hush»",
           "helm --set env[0].name=DB_PASSWORD,env[1].name=MODE,env[1].value=fast,env[0].value=«hush»",
           "store --name db-password --vault-name ours --value «hush»",
           "aws ssm put-parameter --name /prod/db/password --type SecureString --value «hush»",
           "aws eb --option-settings OptionName=DBPassword,Value=«hush»",
           R"({"NAME":"DB_PASSWORD","description":"Of the main database","VALUE":"«hush»"})",
           R"({"adminPassword":{"value":"«hush»"},"size":{"value":"large"}})",
           R"([{"op":"replace","path":"/data/password","value":"«hush»"}])",
           "- name: DB_PASSWORD # the main one\n  value: «my hush»\n- value: fast\n  name: MODE",
           "- name: DB_PASSWORD\n  value: |\n    «hush»",
           "gh secret set DEPLOY --body «hush»; gh secret set OTHER -b «hush»",
           "dvc remote modify --local store password «hush»; dvc remote modify store region west",
           "snmpwalk -v3 -u ada -a SHA -A «hush» -x AES -X «hush» pdu1; racadm -u root -p «hush» getsel",
           "vault login «hush»",
           R"(mysql -e "ALTER USER ada IDENTIFIED WITH mysql_native_password BY '«hush»'")",
           R"(psql -c "ALTER USER ada WITH PASSWORD '«hush»'" -c "CREATE USER bo IDENTIFIED BY '«hush»'")",
           "train --text_key token --pad_value zero --run-name secret --clip-value auto",
       })
    expect_masks(text);
}

TEST(Secrets, InAddresses) {
  for (const char* command : {
           "--db postgres://ada:«hush»@db/x redis://:«hush»@db:6379 s3://id:«hu/sh»@bucket/a@b",
           "--db mongodb://ada:«hu@sh»@db,other/x --proxy ada:«hush»@proxy:8080",
           "git clone https://«0a1b2c3d4e5f6a7b8c9d»@host/x.git",
           "wget https://host/a?v=1&access_token=«hush»&sig=«0a1b2c3d4e5f6a7b8c9d%3D»&b=2",
           "--notify https://hooks.slack.com/services/«T0/B0/hush» --port 80",
           "ffmpeg -i a.mp4 -f flv rtmp://host:1935/live/«hush» srt://host:1?passphrase=«hush»&streamid=«hush»",
           "a command that was cut: postgres://ada:«hu»",
       })
    expect_masks(command);
}

TEST(Secrets, InPython) {
  for (const char* line : {
           R"py(login(token="«hush»"); login('«hush»'); wandb.login(key="«hush»"))py",
           R"py(os.environ["KEY"] = "«hush»")py",
           R"py(os.environ.setdefault('HF_TOKEN', '«hush»'))py",
           R"py(api_key: str | None = r"«hu\"sh»")py",
           R"py(api_key = os.getenv("API_KEY") or "«hush»")py",
           R"py(api_key = SecretStr("«0a1b2c3d4e5f6a7b8c9d»"))py",
           R"py(parser.add_argument("--hf-token", type=str, default="«hush»"))py",
           R"py(run(["train", "--token", "«hush»", "--lr", "1"]))py",
           R"py(get(url, headers={"Authorization": "«Bearer hush»"}, auth=("«ada»", "«hush»")))py",
           R"py(ngrok.set_auth_token("«hush»"))py",
           R"py(if password == "«hush»":)py",
           R"py(connect("user=ada password=«hush» port=1"))py",
       })
    expect_masks(line);
  expect_masks("-----BEGIN PRIVATE KEY-----«\n" + std::string(80, 'h') + "\n»-----END PRIVATE KEY-----");
}

TEST(Secrets, WhatIsNoSecretStaysReadable) {
  for (const char* text : {
           "serve --max-tokens 512 --tokenizer gpt2 --eos-token </s> --pad_token=pad --key-dim 64 --token-budget 4096",
           "train --input-key text --use-auth-token --no-password data --hf-token-file ~/.token --ssl-key /etc/a.key",
           "train --token $HF_TOKEN key=${oc.env:KEY} use_auth_token=True TOKENIZERS_PARALLELISM=false PWD=/home/ada",
           "ffmpeg -pass 2 --forward-pass fused rtmp://host/live",
           "docker run -u 1000:1000 -p 80:80 image:1.2@sha256:0a1b2c3d4e5f6a7b8c9d docker://ubuntu:latest",
           "python -u a.py http://host:8000/a@b git@host:ada/x.git --revision 0a1b2c3d4e5f6a7b8c9d tcp://host:23456",
           "bench --input-token 1024 --output-token 128 --batch-token 8192 --new_token 512 --rare_token ohwx",
           "S3_KEY=data/train.bin singularity exec --pwd /workspace a.sif run --key text --use-auth-token train.py",
           "eval --key train_loss --metric val:mAP@50 --ckpt wandb:model@v3 ollama://llama3:latest",
           "echo done | tee log; docker run -e HF_TOKEN image; echo $TOKEN | docker login --password-stdin",
           "token = next(it)  # token: the next one",
           "model = load(name, token=args.token, key=\"name\", api_key=os.environ[\"KEY\"])",
           "    token=token,",
           "    revision=revision, token=self.token",
           "vocab = {token: i for i, token in enumerate(tokens)}",
           R"py(print("token: ", token, "password=" + password, f"token={token}"))py",
           R"py(headers = {"Authorization": f"Bearer {token}"})py",
           R"py(if token == "[PAD]" or key in ("HF_TOKEN", "HUB_TOKEN"): hf_hub_download_with_retries(x))py",
           "def load(token: str, password: Optional[str] = None):",
       })
    expect_masks(text);
}

TEST(Secrets, WhereAProgramExpectsOne) {
  for (const char* command : {
           "wandb login --relogin «hush» && wandb login --host=https://host «hush»",
           "wandb login --host https://host «hush»; wandb login «hush»",
           "curl -sSu ada:«hush» host; curl --oauth2-bearer «hush» host; docker login -p«hush» host",
           "llama-server -hft «hush» --bearer «hush» --sk «hush»",
           "echo «hush» | sudo -S ls; echo -n '«hu sh»' | docker login --password-stdin; echo «hush»|sudo -S ls",
           "printf '%s' «hush» | gh auth login --with-token; sudo -S ls <<< «hush»",
           "ipmitool -U ada -P «hush» sdr; ldapsearch -w «hush»; openssl enc -k «hush»",
           "mc alias set m http://host:9000 ada «!hush» && mc ls m",
           "serve --headers \"Authorization=Bearer «hush»\" --otlp 'Authorization=Basic «hush»'",
           "train --set db.password «hush» --opts LR 1 WANDB.API_KEY «hush» --auth «ada» «hush» --port 80",
           "wandb login «hush» more words",
           "sudo -S <<< «hush» /bin/ls -l",
           "vllm serve --api-key «EMPTY» meta-llama/Llama-3",
           "--notify https://a.webhook.office.com/webhookb2/«hush@a/b» https://open.feishu.cn/bot/v2/hook/«hush»",
           "--notify https://discord.com/api/webhooks/«1/hush» https://host/v1?key=«hush»",
       })
    expect_masks(command);
}

TEST(Secrets, AStringByItsPlace) {
  for (const char* line : {
           R"py(token = args.token or "«hush»")py",
           R"py(token = os.environ.get("TOKEN") if remote else "«hush»")py",
           R"py(user, password = "«ada»", "«hush»")py",
           R"py(post(url, headers={"Authorization": "Bearer " + "«hush»"}))py",
           R"py(smtp.login(config["user"], "«hush»"); print("done"))py",
           R"py(demo.launch(auth=[("«ada»","«hush»")], title="demo"))py",
           R"py(subprocess.run(["sshpass","-p","«hush»", "ssh"]))py",
           R"py(HfFolder.save_token("«hush»"); archive.setpassword(b"«hush»"))py",
           R"py(spark.conf.set("fs.s3a.secret.key","«hush»"))py",
           R"py(run = Experiment("«Zq9xAb3dEf6hIj9kLm2nOp5qR»"))py",
           R"py(x = load()  # password: «hush»)py",
           R"py(    "«Zq9xAb3dEf6hIj9kLm2nOp5qR»",)py",
       })
    expect_masks(line);
}

TEST(Secrets, ARandomWordUnlessItIsSomethingElse) {
  const std::string hex = "0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d";
  const std::string uuid = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9";
  expect_masks("train --wandb «" + hex + "» «" + uuid + "» https://host/a?code=«Zq9xAb3dEf6hIj9kLm2nOp5qRs8t==»&b=1");
  for (const char* before :
       {"--revision ", "--run-id=", "git checkout ", "image@sha256:", "runs/", "/tmp/", "commit = '"})
    expect_masks(before + hex);
  for (const char* before : {"--job ", "CUDA_VISIBLE_DEVICES=GPU-", "-i MIG-"}) expect_masks(before + uuid);
  expect_masks("a Qwen2.5-7B-Instruct-Q4_K_M T5ForConditionalGeneration bs32_lr1e-4_wd0.01_fp16 20240101120000123456");
}

TEST(Secrets, FewRandomKeysStayReadableByChance) {
  std::mt19937 random(1);
  // Each ? is drawn from the alphabet.
  const auto readable_of_1000 = [&](std::string_view flag, const std::string& form, std::string_view alphabet) {
    int readable = 0;
    for (int i = 0; i < 1000; ++i) {
      std::string key = form;
      for (char& c : key) c = c == '?' ? alphabet[random() % alphabet.size()] : c;
      readable += contains(mask_secrets(std::string(flag) + " " + key), key);
    }
    return readable;
  };
  const std::string_view all = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  EXPECT_EQ(readable_of_1000("--roboflow-key", "AKIA" + std::string(16, '?'), all.substr(36)), 0);
  EXPECT_EQ(readable_of_1000("--roboflow-key", join(Words(5, "????"), "-"), all.substr(0, 36)), 0);
  EXPECT_LE(readable_of_1000("--roboflow-key", std::string(20, '?'), all.substr(0, 36)), 2);
  EXPECT_EQ(readable_of_1000("--wandb", std::string(40, '?'), all.substr(0, 16)), 0);
  EXPECT_LE(readable_of_1000("--wandb", std::string(40, '?'), all), 2);
}

TEST(Secrets, AnArgumentIsMaskedWhole) {
  EXPECT_EQ(mask_secrets(Words{"a", "--password", "'hu' sh", "--token=hu sh", "DB_PASSWORD=hu sh", "", "b"}),
            (Words{"a", "--password", "***", "--token=***", "DB_PASSWORD=***", "", "b"}));
  EXPECT_EQ(mask_secrets(Words{"sh", "-c", "PASSWORD=hush python a.py --token hush --lr 1", "--token=hush"}),
            (Words{"sh", "-c", "PASSWORD=*** python a.py --token *** --lr 1", "--token=***"}));
  EXPECT_EQ(mask_secrets(Words{"curl", "-H", "Authorization: Basic hush", "-u", "ada:hu sh", "host"}),
            (Words{"curl", "-H", "Authorization: Basic ***", "-u", "ada:***", "host"}));
  EXPECT_EQ(mask_secrets(Words{}), Words{});
}

rc::Gen<std::string> jumbled_text() {
  const auto piece = rc::gen::element<std::string>(
      "token", "--api-key", "password", "KEY", "curl", "-u", "login", "Bearer", "0a1b2c3d4e5f6a7b8c9d", "hush", "x://",
      "echo", "|", "sudo -S", "<<<", "or", "#", "--auth", "wandb", "--id", " ", " ", "=", ":", "@", "\"", "'", "\\",
      "(", ")", "[", "]", "{", "}", ",", ";", "&", "/", "\n", "***");
  return rc::gen::map(rc::gen::container<Words>(piece), [](const Words& pieces) { return join(pieces, ""); });
}

TEST(Secrets, MaskingTwiceChangesNothingMore) {
  EXPECT_TRUE(rc::check([] {
    const std::string masked = mask_secrets(*jumbled_text());
    RC_ASSERT(mask_secrets(masked) == masked);
  }));
}

TEST(Secrets, NoOtherArgumentBringsOneOut) {
  EXPECT_TRUE(rc::check([] {
    const Words arguments{*jumbled_text(), "--token", "s3cret", *jumbled_text(), "--password=s3cret"};
    const Words masked = mask_secrets(arguments);
    RC_ASSERT(masked.size() == arguments.size());
    RC_ASSERT(!contains(join(masked, " "), "s3cret"));
  }));
}

// Quadratic time would take hours.
TEST(Secrets, ALongHostileTextEnds) {
  for (const std::string_view piece : {"x://a:", "token=(", " a:", "sort_key:", "echo ", "login((", "http://a/", "aB3+",
                                       "key, ", "-----BEGIN PRIVATE KEY----- '"}) {
    std::string text;
    while (text.size() < 100'000) text += piece;
    EXPECT_TRUE(mask_secrets(text + "\n--token hush").ends_with("***")) << piece;
  }
}

}  // namespace gpufacts::secrets_test
