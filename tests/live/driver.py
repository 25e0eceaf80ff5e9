"""Running a real harness for one turn."""

import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path
from string import Template

from tests.live.model_stub import Call

DRIVERS = tomllib.loads(Path(__file__).with_name("drivers.toml").read_text())


class Driver:
    def __init__(self, name, programs, stub, project):
        self.name, self.stub, self.project = name, stub, project
        self.recipe = DRIVERS[name]
        self.environment = {
            **os.environ,
            **{key: self.fill(text) for key, text in self.recipe.get("environment", {}).items()},
            "PATH": f"{programs}/bin:{os.environ['PATH']}",
        }
        for source, target in self.recipe.get("copies", {}).items():
            shutil.copytree(programs / source, Path.home() / target, symlinks=True)
        for file, text in self.recipe.get("files", {}).items():
            (Path.home() / file).parent.mkdir(parents=True, exist_ok=True)
            (Path.home() / file).write_text(self.fill(text))

    def fill(self, text, **values):
        return Template(text).substitute(url=self.stub.url, **values)

    def say(self, prompt, calling=None, *, resume=False):
        """Send one prompt, and return the requests that its model got, as text."""
        self.stub.requests, self.stub.wanted = [], calling and self.as_offered(calling)
        command = self.recipe["command"] + (self.recipe["resume"] if resume else [])
        # A file, because a pipe would stay open for as long as anything that the harness started.
        with tempfile.TemporaryFile("w+") as output:
            finished = subprocess.run(
                [self.fill(word, prompt=prompt) for word in command],
                input=self.fill(self.recipe.get("stdin", ""), prompt=prompt).encode(),
                stdout=output,
                stderr=output,
                cwd=self.project,
                env=self.environment,
                timeout=240,
            )
            output.seek(0)
            assert finished.returncode == 0 and self.stub.requests, output.read()
            assert self.stub.wanted is None, f"{calling.name} was not offered.\n{output.read()}"
        return [json.dumps(request, ensure_ascii=False) for request in self.stub.requests]

    def shell(self, command):
        tool, argument = self.recipe["shell"]
        return Call(tool, {argument: command} | self.recipe.get("shell_options", {}))

    def as_offered(self, call):
        through = self.recipe.get("through")
        if through is None or call.name == self.recipe["shell"][0]:
            return call
        text = json.dumps(call.arguments)
        values = {"tool": call.name, "arguments": text, "quoted_arguments": json.dumps(text)}
        return Call(through["name"], json.loads(self.fill(through["arguments"], **values)))

    def accept_hooks(self):
        """Do as a user does when Codex asks whether to trust new hooks."""
        if self.name != "codex":
            return
        with (Path.home() / ".codex/config.toml").open("a") as config:
            for hook in self.codex_hooks():
                config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def codex_hooks(self):
        messages = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["codex", "app-server"], env=self.environment, **pipes) as server:
            server.stdin.writelines(f"{json.dumps(message)}\n" for message in messages)
            server.stdin.flush()
            reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        return reply["result"]["data"][0]["hooks"]
