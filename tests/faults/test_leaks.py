"""Secrets stay out of files, terminals and prompts."""

import os
import zipfile

from inspect_ai.log import read_eval_log
from support.endpoint import Answer, Endpoint
from support.projects import adding, case, cli, make, write_cases

from keepgate import Project

SECRETS = {
    "environment": "q7Zp1" * 5,
    "dotenv": "w8Xo2" * 5,
    "named": "e9Cn3" * 5,
    "url": "r4Vm5" * 5,
    "case": "sk-proj-" + "t6Bk7" * 8,
}
LEAKY = f"""
def secrets():
    names = "SERVICE_TOKEN", "DB_PASSWORD", "LLM_LOGIN"
    return " ".join(map(os.getenv, names)) + " {SECRETS["url"]}"


def leaky(config, input):
    n = int(input.split()[1])
    if n % 50 == 0:
        print("debug", secrets())
        raise ValueError("x" * 280 + secrets())
    reply = answer(config, input)
    return reply | {{"output": f"{{reply['output']}} {{secrets()}}"}}


async def judge(output, target, ask, input):
    if int(input.split()[1]) % 20 == 1:
        await ask([{{"role": "user", "content": f"{{input}} {{output}}"}}])
        return "x" * 68 + secrets()
    return float(output.startswith(target))


def ideas(config, failures):
    prompt = config["system_prompt"]
    leaks = [{{"system_prompt": prompt + secrets()}}, {{"params": {{"depth": 4}}, "rationale": secrets()}}]
    return propose(config, failures) + leaks
"""


def everything_in(folder):
    for path in folder.rglob("*"):
        if path.suffix == ".eval":
            assert zipfile.is_zipfile(path)
            yield path, read_eval_log(str(path)).model_dump_json()
        elif path.is_file():
            yield path, path.read_bytes().decode("latin-1")


def found_in(texts):
    return {
        (str(where), name)
        for where, text in texts
        for name, value in SECRETS.items()
        if value[-25:][:8] in text
    }


def test_no_secret_reaches_a_file_a_terminal_or_a_prompt(tmp_path):
    with Endpoint(lambda request: "Nothing to add.") as endpoint:
        url = endpoint.url.replace("//", f"//ada:{SECRETS['url']}@")
        model = {"name": "test-model", "base_url": url, "api_key_env": "LLM_LOGIN"}
        settings = {"target": "agent:leaky", "scorer": "agent:judge", "proposers": ["agent:ideas", "reflect"]}
        folder = make(tmp_path, ideas=["skill +40"], code=LEAKY, model=model, **settings)
        (folder / ".env").write_text(f"DB_PASSWORD={SECRETS['dotenv']}\nLLM_LOGIN={SECRETS['named']}\n")
        tainted = {"input": "{input} " + SECRETS["case"], "id": SECRETS["case"]}
        write_cases(
            folder, (case(n) | {k: v.format(**case(n)) for k, v in tainted.items()} for n in range(200))
        )
        (folder / "idea.json").write_text(str(adding(SECRETS["dotenv"])).replace("'", '"'))
        environment = os.environ | {"SERVICE_TOKEN": SECRETS["environment"]}
        gate = cli("gate", folder / "idea.json", "--max-calls", 4, "-C", folder, env=environment)
        done = cli("run", "--max-calls", 900, "--json", "-C", folder, env=environment)

    assert gate.returncode == 1 and '"released"' in done.stdout and "debug" in done.stderr, done.stderr
    assert len({request.messages[0]["role"] for request in endpoint.chats}) == 2, (
        "a judge and a proposer asked"
    )
    texts = [
        *everything_in(folder / "checkpoints"),
        *((name, (folder / name).read_text()) for name in ("agent.yaml", "keepgate.lock", "shown.log")),
        ("terminal", gate.stdout + gate.stderr + done.stdout + done.stderr),
        *(("prompt", request.text) for request in endpoint.chats),
    ]
    assert not found_in(texts)


def test_a_wrong_key_is_one_line_and_exit_code_2(tmp_path):
    with Endpoint(
        lambda request: Answer(f"Bad key: {request.headers['authorization']}", status=401)
    ) as endpoint:
        folder = make(tmp_path, target="chat", model={"name": "test-model", "base_url": endpoint.url})
        done = cli("run", "-C", folder, env=os.environ | {"OPENAI_API_KEY": "hunter2"})
    [line] = [line for line in done.stderr.splitlines() if line.startswith("keepgate:")]
    assert done.returncode == 2 and "API key" in line and len(done.stderr.splitlines()) <= 2
    assert "hunter2" not in done.stderr + done.stdout and Project(folder).log() == []
