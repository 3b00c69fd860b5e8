import shlex

import pytest

from ptxstress.inputs.veil import Veil, with_home


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("app --token=abc123", "app --token=[hidden]"),
        ("app --api-key sesame --fast", "app --api-key [hidden] --fast"),
        ("app --password 'open sesame'", "app --password [hidden]"),
        ("app --pin 1 -j 12", "app --pin [hidden] -j 12"),
        ("app -p hunter2", "app -p [hidden]"),
        ("env GITHUB_TOKEN=sesame app", "env GITHUB_TOKEN=[hidden] app"),
        ("app https://me:sesame@host.example/x", "app https://[hidden]@host.example/x"),
        (
            "app 'https://host.example/?a=1&sig=sesame'",
            "app https://host.example/?a=1&sig=[hidden]",
        ),
        ("app -H 'Authorization: Bearer sesame'", "app -H 'Authorization: [hidden]'"),
        ("app '--secret=one&two' '--key=a b'", "app --secret=[hidden] --key=[hidden]"),
        ("app --user=me:sesame -phunter22", "app --user=[hidden] -p[hidden]"),
        ("app --with=a=1,token=sesame", "app --with=a=1,token=[hidden]"),
        ("sh -c 'TOKEN=sesame app -j 2'", "sh -c 'TOKEN=[hidden] app -j 2'"),
        ("app -u me:sesame", "app -u [hidden]"),
        ("sh -c 'app --secret sesame {out}'", "sh -c 'app --secret [hidden] {out}'"),
        ("app eyJhbGciOiJIUzI1NiJ9x.payload", "app [hidden].payload"),
    ],
)
def test_a_credential_in_a_command_is_hidden(command, shown):
    words = shlex.split(command)
    assert shlex.split(Veil.of_commands([words]).over(shlex.join(words))) == shlex.split(shown)


@pytest.mark.parametrize(
    "command",
    [
        "app -j {threads} --dump={out}/k1 --cpu sm_80 --type float32 -O2 --seed 12345678",
        "app --passes 3 --keyframes 12 --max-tokens 128 --mode fast scene1.xml",
        "app --pass-pipeline=shader --author someone",
        "app --key-file key2024",
    ],
)
def test_other_arguments_stay(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key2024").touch()
    text = shlex.join(command.split())
    assert Veil.of_commands([command.split()]).over(text) == text


def test_a_secret_is_hidden_wherever_it_is_repeated(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment")
    veil = Veil.of_commands([["app", "--token=abc123"]])
    printed = {"stderr": ("refused abc123", "and from-the-environment")}
    assert veil.over(printed) == {"stderr": ("refused [hidden]", "and [hidden]")}


def test_an_ordinary_variable_or_word_is_left_in_what_ptxstress_reads_back(monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Shader7")
    monkeypatch.setenv("LD_LIBRARY_PATH", "build/lib")
    monkeypatch.setenv("SORT_KEY", "different")
    fields = {"outcome": "different", "path": "build/lib/Shader7.ptx", "stderr": "different"}
    assert Veil.of_commands().over(fields) == fields | {"stderr": "[hidden]"}


def test_a_credential_in_a_compilers_option_is_hidden():
    options = ("-DAPI_TOKEN=abc123xyz", "-DTILE=size64x64")
    assert Veil().with_options(options).over(options) == ("-DAPI_TOKEN=[hidden]", options[1])


def test_a_secret_that_begins_with_another_is_hidden_whole(monkeypatch):
    monkeypatch.setenv("API_KEY", "abc123XYZ789")
    veil = Veil.of_commands().with_options(["--token=abc123"])
    assert veil.over("refused abc123XYZ789") == "refused [hidden]"


@pytest.mark.parametrize("text", ["kernel.cu~", "backup~/k.cu", "/data/~/k.cu"])
def test_a_tilde_in_a_name_is_not_the_home_folder(text):
    assert with_home(text) == text


@pytest.mark.parametrize(
    "text", ["../../home/me/k.c", "/home/me", "/home/me/k.c:3", "-I/home/me/x", "a='/home/me/b c'"]
)
def test_the_home_folder_is_hidden_and_comes_back(monkeypatch, text):
    monkeypatch.setenv("HOME", "/home/me")
    assert Veil().over(text) == text.replace("/home/me", "~")
    assert with_home(Veil().over(text)) == Veil().over(text, shows_home=True) == text


@pytest.mark.parametrize("text", ["/home/mel/k.c", "/home/me.old/k.c", "/mnt/home/me/k.c"])
def test_another_folder_stays(monkeypatch, text):
    monkeypatch.setenv("HOME", "/home/me")
    assert Veil().over(text) == text


@pytest.mark.parametrize("argument", ["--log={}/new.log", "PATH=/bin:{}", "cd {}; ./app >{}/log"])
def test_the_name_of_a_folder_is_no_secret_however_it_looks(tmp_path, argument):
    (folder := tmp_path / "build-0123456789abcdef0123").mkdir()
    veil = Veil.of_commands([["sh", "-c", argument.replace("{}", str(folder))]])
    assert veil.secrets == Veil.of_commands().secrets
