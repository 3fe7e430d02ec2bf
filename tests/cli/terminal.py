"""The real commands on the real API, in this process and on the virtual clock."""

import json
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import typer
import urllib3
from flask import request

from stoker.cli import build_cli, run
from tests.support.api import TOKEN, Api

_assembled_once, _built_once = cache(build_cli), cache(typer.main.get_command)


@dataclass
class Result:
    out: str
    err: str


class Terminal:
    def __init__(self, world, monkeypatch, capsys):
        self.api, self._monkeypatch, self._capsys = Api(world), monkeypatch, capsys
        self.served = set()
        self.api.app.after_request(self._note)
        monkeypatch.setenv("STOKER_URL", world.settings.public_url)
        monkeypatch.setenv("STOKER_TOKEN", TOKEN)
        monkeypatch.setenv("STOKER_PROJECT", "demo")
        monkeypatch.setattr(urllib3.PoolManager, "request", self._request)
        monkeypatch.setattr("stoker.cli.build_cli", _assembled_once)
        monkeypatch.setattr(typer.main, "get_command", _built_once)
        monkeypatch.setattr("time.sleep", lambda _: world.run_for(30))

    def _note(self, response):
        if response.status_code < 400:
            self.served.add((request.endpoint, request.method))
        return response

    def _request(self, method, url, *, headers, json, redirect):
        answer = self.api.client.open(url, method=method, headers=headers, **({} if json is None else {"json": json}))
        return urllib3.HTTPResponse(answer.data, dict(answer.headers), answer.status_code)

    def run(self, line, status=0):
        self._monkeypatch.setattr(sys, "argv", ["stoker", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            run()
        out, err = self._capsys.readouterr()
        code = ended.value.code
        if isinstance(code, str):
            code, err = 1, err + code
        assert (code or 0) == status, f"{line}\n{out}{err}"
        return Result(out, err)

    def __call__(self, line, status=0):
        return self.run(line, status).out

    def json(self, line, status=0):
        return json.loads(self(f"{line} --format json", status))

    def refused(self, line):
        return self.run(line, 1).err


def write(name, document):
    Path(name).write_text(json.dumps(document))
    return name
