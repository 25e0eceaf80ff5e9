"""From a request to a command that may run: its program, its environment, what to redact."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import SHORTEST_RECOGNISED
from signet_mcp.secrets.vault import Secret, Vault, unknown_secret

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Launch:
    program: Path
    command: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)
    redacted: Mapping[str, str] = field(repr=False)


def prepare_launch(vault: Vault, command: Sequence[str], variables: Mapping[str, str]) -> Launch:
    """`variables` maps each environment variable to the name of the secret that fills it."""
    _check_request(command, variables)
    program = _locate(command[0])
    if program is None:
        raise SignetError(
            f"No program {command[0]!r} can be run from here. There is no shell: give the program "
            "and each argument separately, and the program's full path if it is not on PATH."
        )
    secrets = vault.unseal()
    for name in variables.values():
        _check_use(secrets, name, program)
    environment = os.environ | {key: secrets[name].value for key, name in variables.items()}
    # Secrets that the command was not given are redacted too: it may print the file they came from.
    redacted = {
        name: secret.value
        for name, secret in secrets.items()
        if name in variables.values() or len(secret.value) >= SHORTEST_RECOGNISED
    }
    return Launch(program, command, environment, redacted)


def allowed_program(named: str) -> str:
    """What `--allow` records: a bare name as it is, a path in full."""
    if not named.strip() or (_locate(named) is None and re.search(r"[\s,]", named)):
        raise SignetError(
            f"{named!r} is not a program. Give --allow one name or path, without arguments, "
            "and repeat it for each program."
        )
    return str(Path(named).expanduser().absolute()) if os.sep in named else named


def _check_request(command: Sequence[str], variables: Mapping[str, str]) -> None:
    if not command or any(re.search("[\0\ud800-\udc7f\udd00-\udfff]", word) for word in command):
        raise SignetError("The command is empty or not text. Give a program and its arguments.")
    for variable in variables:
        if not VARIABLE.fullmatch(variable):
            raise SignetError(
                f"{variable!r} cannot be an environment variable. Use letters, digits and '_'."
            )


def _check_use(secrets: Mapping[str, Secret], name: str, program: Path) -> None:
    if name not in secrets:
        raise unknown_secret(name)
    allow = secrets[name].allow
    if allow and program not in map(_locate, allow):
        raise SignetError(
            f"{name} may only be given to {', '.join(allow)}, and {program} is not allowed. "
            "Run an allowed program directly, or ask the secret's owner to change its --allow."
        )


def _locate(named: str) -> Path | None:
    """Relative PATH entries are skipped, so a project's own `gh` cannot pass for the real one.

    A link keeps its own name, because multi-call programs such as busybox act on it.
    """
    found = shutil.which(named, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    return Path(found).parent.resolve() / Path(found).name if found else None
