"""The rules that find secrets, the gate that masks them, and the files that are left out."""

import json
import random
import tarfile
import zipfile

import pytest

from longreach.core.errors import InputError
from longreach.sources.documents import load_documents
from longreach.sources.logs.loading import load_logs
from longreach.sources.secrets.gate import MASK, Gate, moved, replaced
from standin import secret_forms as forms

KEY = "sk-proj-Zq8vN2mX4kLp7RtY1wBc9HdJ3fGs6AeU"
PRIVATE = forms.private_key("b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW") + "\n"


def masked(text, code=False):
    return replaced(text, Gate().secrets_in(text, code=code))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def texts(collection):
    return {document.id: document.text for document in collection.documents}


@pytest.mark.parametrize(
    ("form", "make"),
    [
        *((form, forms.password) for form in (*forms.WITH_PASSWORDS, *forms.IN_OTHER_CODE)),
        *((form, forms.random_key) for form in forms.WITH_KEYS),
        *((form, forms.service_key) for form in ("Use § today.", 'x = f("§")', "line\\n§", "a=§&b=1")),
    ],
)
def test_the_secret_is_masked_and_nothing_else(form, make):
    rng = random.Random(form)
    for _ in range(40):
        text = form.replace("§", make(rng))
        assert masked(text) == form.replace("§", MASK)
        if form in (*forms.IN_CODE, *forms.IN_OTHER_CODE):
            assert masked(text, code=True) == form.replace("§", MASK)
    assert masked(form.replace("§", MASK)) == form.replace("§", MASK)


def with_margin(margin, opening=""):
    return lambda text: opening + "\n".join(margin.format(n) + line for n, line in enumerate(text.split("\n"), 1))


WRAPPINGS = {
    "read by an agent": with_margin("{:>6}→"),
    "cat -n": with_margin("{:>6}\t"),
    "numbers without padding": with_margin("{}\t"),
    "grep -n": with_margin("conf/app.yml:{}:"),
    "added": with_margin("+", "@@ -0,0 +1,9 @@\n"),
    "deleted": with_margin("-", "@@ -1,9 +0,0 @@\n"),
    "from Windows": lambda text: text.replace("\n", "\r\n"),
    "in colour": lambda text: "\x1b[31m" + text.replace(":", "\x1b[m:"),
    "in JSON": lambda text: json.dumps({"output": f"Done.\n{text}\n"}),
}


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
def test_a_secret_is_found_however_a_tool_shows_its_file(wrap):
    rng = random.Random(0)
    for own, make in ((forms.WITH_PASSWORDS, forms.password), (forms.WITH_KEYS, forms.random_key)):
        for form in (form for form in own if "\t" not in form and "\\" not in form):
            secret = make(rng)
            assert secret not in masked(wrap(form.replace("§", secret))), form
    lines = [forms.random_key(rng, 64) for _ in range(12)]
    key = forms.private_key("\n".join(lines)).split("\n")
    for shown in (key, key[:6], key[6:]):
        assert not any(line in masked(wrap("\n".join(shown))) for line in lines)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("password: §", "swordfish"),
        ("password: §", "super_secret_pass"),
        ("password = §", "hunter"),
        ("password: §", "correct horse battery staple"),
        *(("  password: §", secret) for secret in ("xK9(mP2)vL7q", "aB3[dE6]gH9k", "-Xk29dLq0Pz", "Hunter2.Pro")),
        *(("DB_PASSWORD=§", secret) for secret in ("iloveskiing", "yourM0mma77", "SUPER_SECRET_2024")),
        ("The password is §.", "swordfish"),
        ("  POSTGRES_PASSWORD: §", "postgres"),
        ("mysql -p§ shop", "hunter"),
        *((form, "swordfish") for form in ("tool --password § registry host", "DB_PASSWORD=§ make with tests")),
        ("tool --token § from here", "abcdefghij"),
        ('password = "§"', "correct horse battery staple"),
        ("DB_PASSWORD=§", "482913"),
        ("DB_PASSWORD=§", "pässwörd1"),
        ("postgres://app:§@db/shop", "p@ss/w0rd#1"),
        ("SECRET_KEY=§", "django-insecure-k#(w!v$r8@e%z*q+m^x-h)p&n=d_t"),
        ("SECRET_KEY = '§'", "$x(8w!v$r8@e%z*q+m^x-h)p&n=d_t"),
        ("JWT_SECRET_KEY=§", "supersecretjwtsigningkey"),
        ("API_KEY=§", "qwertyuiopasdf"),
        ("client-key-data: §", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpN" * 50 + "=="),
        (
            "\n".join(["a", "-----BEGIN EC PRIVATE KEY-----", "§", "-----END EC PRIVATE KEY-----"]),
            "MHcCAQEEIBkg4LVWM\nAwEH",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_weak_and_awkward_secrets(form, secret):
    assert masked(form.replace("§", secret)) == form.replace("§", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "api_key = os.environ['OPENAI_API_KEY']",
        "def login(user: str, password: str) -> Token:",
        "def __init__(self, password: bytes):",
        "    login, account, password = auth_from_netrc",
        "    self.password = password",
        '    password = password.encode("latin1")',
        "connect(\n    client_secret,\n    scopes=None,\n)",
        "max_tokens=4096, token = next_token_from_the_stream()",
        'EOS_TOKEN = "<|endoftext|>"; cache_key = "user_profile_v2"; key = "torch.rendezvous"',
        'fields = ["password", "email"]; get("password", "")',
        '{"password": "Password", "error.password": "Enter your password", "label.password": "Mot de passe"}',
        "newPassword: 'label.new-password', auth_login(request, user, 'shop.accounts.backends.EmailBackend')",
        "&quot;X-Api-Key: your-api-key&quot;",
        "PASS src/auth/login2.test.ts\n--- PASS: TestParseV2 (0.00s)\nPASS: 120",
        "## Password security\n\nPassword policy\n\nThe password is temporary. The password is base64-encoded.",
        "    password: hashedPassword\n  secret: Uint8Array;\n    self.password = password2",
        """password: 'required|min:8|confirmed', "@inquirer/password": "^4.0.15", "Key": "2024/Q3-a8f3c2d1.pdf" """,
        "docker run --name mysql -p3306:3306 mysql",
        "To chain two hooks, pass `append=True`. KBKDFHMAC = rust_openssl.kdf.KBKDFHMAC",
        'label Password\n  .col-md-7\ntokenLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"',
        'ENV_PASSWORD = "DB_PASSWORD"',
        '<input type="password" name="password" value="">',
        "for(t in{radio:!0,file:!0,password:!0,image:!0})r[t]=fe(t)",
        "commit 4fd80e2903904adb845380ec3b20f5fa4fd80e29 in task-management-dashboard-component",
        "PASSWORD=${DB_PASSWORD} at https://example.com:8080/a@b",
        "PWD=/home/ada/shop\nOLDPWD=/home/ada",
        "OPENAI_API_KEY=your-api-key-here\nGITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "password: <your password>\npassword: {{ vault_password }}\npassword_file: /run/secrets/db",
        "mysql -u root -p shop; mkdir -p build/out; docker run -p 8080:80 -u 1000:1000 app; ssh -p 2222 host",
        "curl -u $USER:$PASSWORD https://api.example",
        "Use sk-learn-compatible-estimators with pplx-embed-context-v1-0.6b.",
        "The password is incorrect. A password is required. Your password was changed. The secret is patience.",
        "Password: at least twelve characters, changed every 90 days.",
        "The secret number of the red fox is 48213. The bearer instruments are listed in Schedule 2.",
        "| Option | Type |\n|---|---|\n| user | string |\n| password | string |\n| host | string |",
        "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUQ0lkZW50aXR5\n-----END CERTIFICATE-----",
        'if text.startswith("-----BEGIN RSA PRIVATE KEY-----"): end = "-----END RSA PRIVATE KEY-----"',
    ],
)
def test_ordinary_code_and_prose_stay(text):
    assert masked(text) == masked(text, code=True) == text


def test_a_novel_stays_as_it_is(data):
    text = data("sherlock-holmes.txt").read_text("utf-8")
    assert masked(text) == text


@pytest.mark.parametrize(
    "value",
    [
        {"command": ["deploy", "--token", "§", "--quiet"]},
        {"command": ["sshpass", "-p", "§", "ssh", "build"]},
        {"command": ["curl", "-u", "admin:§", "https://api.example"]},
        {"command": ["bash", "-lc", "mysql -p§ shop"]},
        {"env": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "DB_USER", "value": "app"}]},
        {"selector": "#password", "text": "§"},
        {"element": "Password textbox", "ref": "e5", "text": "§"},
        {"command": "sshpass", "args": ["-p", "§", "ssh"]},
        {"password": {"value": "§"}},
        {"headers": {"Authorization": "Basic §"}},
        {"api_key": ["§"]},
        {"content": 'name = "a"\npassword = "§"\n'},
    ],
)
def test_a_string_of_json_is_read_with_what_stands_beside_it(value):
    def filled(secret):
        return json.loads(json.dumps(value, ensure_ascii=False).replace("§", secret))

    assert Gate().masked_json(filled("Basilheron4821")) == filled(MASK)


def test_a_secret_that_one_text_gives_away_is_masked_in_the_others():
    said = ["I logged in with Basilheron4821.", "postgres runs", "mysql -pBasilheron4821", "password: postgres"]
    gate = Gate()
    assert gate.masked_texts(said) == [
        f"I logged in with {MASK}.",
        "postgres runs",
        f"mysql -p{MASK}",
        f"password: {MASK}",
    ]
    assert gate.sentences("the logs")[0].startswith("Masked 3 keys, tokens or passwords in the logs.")
    assert Gate(keep_secrets=True).masked_texts(said) == said


def test_offsets_follow_the_masking():
    text = f"One {KEY}. Two {KEY}. Three"
    secrets = Gate().secrets_in(text)
    for word in ("One", "Two", "Three"):
        assert replaced(text, secrets)[moved(text.index(word), secrets) :].startswith(word)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "x") for name in ("id_rsa", "ssh/id_ed25519_work", "prod.env", "a.p12", "credentials", "a.tfvars")),
        *((name, PRIVATE) for name in ("deploy", "backup.txt")),
        *((name, "Basilheron4821\n") for name in ("api_key.txt", "secrets/db")),
        ("config/secrets.yaml", "weather: x"),
        ("robot.json", '{\n  "type": "service_account",\n  "text": "x"}'),
    ],
)
def test_a_key_file_is_left_out_and_listed(tmp_path, name, text):
    folder = write(tmp_path / "docs", {name: text, "id_rsa.md": "On keys.", "credentials.txt": "Her credentials."})
    with zipfile.ZipFile(tmp_path / "docs.zip", "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    for given in (folder, tmp_path / "docs.zip"):
        collection = load_documents(given, keep_secrets=True)
        assert list(texts(collection)) == ["credentials.txt", "id_rsa.md"]
        assert collection.unread == ((name, "it holds a secret key or passwords"),)


def test_a_key_file_is_refused_by_its_name_too(tmp_path):
    with pytest.raises(InputError, match="it holds a secret key"):
        load_documents(write(tmp_path, {"id_rsa": PRIVATE}) / "id_rsa")


def test_a_file_with_a_secret_is_not_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "cache"))
    folder = write(tmp_path / "docs", {"a.md": f"Use {KEY}.", "b.md": "Plain words."})
    assert texts(load_documents(folder, keep_secrets=True))["a.md"] == f"Use {KEY}."
    again = load_documents(folder)
    assert (texts(again)["a.md"], again.parsed) == (f"Use {MASK}.", 1)
    cached = "".join(file.read_text() for file in (tmp_path / "cache").rglob("*.json"))
    assert "Plain words." in cached and KEY not in cached


@pytest.mark.parametrize(
    ("rules", "given", "read"),
    [
        ({".gitignore": "local_settings.py"}, "src", ["app.py", "deep/b.py"]),
        ({".gitignore": "/src/local_*\ndeep/"}, "src", ["app.py"]),
        ({".git/info/exclude": "local_settings.py"}, "src", ["app.py", "deep/b.py"]),
        ({".gitignore": "local_settings.py", "src/.gitignore": "b.py"}, "src/deep/..", ["app.py"]),
        ({".gitignore": "*.py", "src/.gitignore": "!app.py"}, "src", ["app.py"]),
        ({".gitignore": "deep/\n!src/"}, "src", ["app.py", "local_settings.py"]),
        ({".gitignore": "b.py", "src/.gitignore": "!*/"}, "src", ["app.py", "local_settings.py"]),
        ({".gitignore": "/*\n!/src/\nlocal_settings.py"}, "src", ["app.py", "deep/b.py"]),
        # The user has named a folder that git is to leave alone.
        ({".gitignore": "src/\nlocal_settings.py"}, "src", ["app.py", "deep/b.py"]),
        ({".gitignore": "src/*\nlocal_settings.py"}, "src", ["app.py", "deep/b.py"]),
        (
            {
                ".git/info/exclude": "deep",
                "src/.git": "gitdir: ../.git/worktrees/a",
                ".git/worktrees/a/commondir": "../..",
            },
            "src",
            ["app.py", "local_settings.py"],
        ),
        # Another repository's rules do not count.
        ({".gitignore": "local_settings.py", "src/.git": ""}, "src", ["app.py", "deep/b.py", "local_settings.py"]),
    ],
)
def test_gits_rules_count_from_the_root_of_the_repository(tmp_path, rules, given, read):
    files = {"src/app.py": "a = 1", "src/local_settings.py": "b = 2", "src/deep/b.py": "c = 3", ".git/HEAD": ""}
    collection = load_documents(write(tmp_path, files | rules) / given)
    assert list(texts(collection)) == read
    assert [reason for _, reason in collection.unread] == (["named in .gitignore"] if len(read) < 3 else [])


def test_documents_that_git_ignores_are_read_if_nothing_else_is_there_but_settings_never(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "*.txt\n*.yml", "data/a.txt": "Words.", "data/prod.yml": "a: b"})
    collection = load_documents(tmp_path / "data")
    assert (list(texts(collection)), collection.unread) == (["a.txt"], (("prod.yml", "named in .gitignore"),))


def test_a_link_does_not_bring_back_a_file_that_is_left_out(tmp_path):
    write(
        tmp_path, {".gitignore": "private/", ".env": "A=b", "private/a.txt": "Mine.", "id_rsa": "x", "b.txt": "Words."}
    )
    for number, target in enumerate([".env", "private/a.txt", "id_rsa", "b.txt"]):
        (tmp_path / f"link{number}.txt").symlink_to(target)
    assert list(texts(load_documents(tmp_path))) == ["b.txt", "link3.txt"]


def test_an_archives_own_rules_count(tmp_path):
    write(tmp_path, {"shop/a/local.py": "b = 2", "shop/app.py": "a = 1", "shop/.gitignore": "local.py"})
    with tarfile.open(tmp_path / "shop.tar.gz", "w:gz") as archive:
        for name in ("shop/a/local.py", "shop/app.py", "shop/.gitignore"):
            archive.add(tmp_path / name, name)
    collection = load_documents(tmp_path / "shop.tar.gz")
    assert (list(texts(collection)), collection.unread) == (
        ["shop/app.py"],
        (("shop/a/local.py", "named in .gitignore"),),
    )


@pytest.mark.parametrize("before", ["", "cat <<END\n", "\t", "C:\\"])
def test_encoded_data_is_dropped_from_texts_and_from_the_arguments_of_calls(tmp_path, before):
    text = before + "QUJD" * 300
    call = {"id": "1", "type": "function", "function": {"name": "write", "arguments": json.dumps({"lines": [text]})}}
    messages = [
        {"role": "user", "content": f"Save {text}"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Saved."},
        {"role": "assistant", "content": "Done."},
    ]
    write(tmp_path, {"log.json": json.dumps({"messages": messages})})
    asked, called, *_ = load_logs(str(tmp_path)).conversations[0]
    assert asked.text == f"Save {before}[encoded data]"
    assert json.loads(called.calls[0].arguments) == {"lines": [f"{before}[encoded data]"]}
