"""Runs the command-line client, in a pipe or at a terminal."""

import json
import os
import subprocess

import pexpect


def environment(**changes):
    """None removes a variable."""
    wanted = os.environ | {"NO_PROXY": "127.0.0.1", "NO_COLOR": None, "TERM": "xterm"} | changes
    return {name: value for name, value in wanted.items() if value is not None}


def uhpctl(*arguments, stdin=b"", code=0, program=("uhpctl",), seconds=150, **variables):
    """Its standard output and its standard error."""
    command = [*program, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment(**variables), timeout=seconds)
    assert done.returncode == code, done
    return done.stdout.decode(), done.stderr.decode()


def as_json(*arguments, **options):
    return json.loads(uhpctl(*arguments, "-o", "json", **options)[0])


def at_terminal(*arguments, **variables):
    return pexpect.spawn("uhpctl", list(arguments), env=environment(**variables), encoding="utf-8", timeout=60)
