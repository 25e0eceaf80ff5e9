"""From a request to a command that may run: its program, its environment, what to redact."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import SHORTEST_RECOGNISED
from signet_mcp.secrets.managers import SESSION_KEY, Managers
from signet_mcp.secrets.run import Launch, locate
from signet_mcp.secrets.vault import Secret, Vault, check_value, unknown_secret
from signet_sync.paths import expanded

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def prepare_launch(vault: Vault, command: Sequence[str], variables: Mapping[str, str]) -> Launch:
    """`variables` maps each environment variable to the name of the secret that fills it."""
    _check_request(command, variables)
    program = locate(command[0])
    if program is None:
        raise SignetError(
            f"No program {command[0]!r} can be run from here. There is no shell: give the program "
            "and each argument separately, and the program's full path if it is not on PATH."
        )
    secrets, links = vault.unseal(), vault.links()
    for name in variables.values():
        if links and name in secrets and SESSION_KEY.fullmatch(name):
            raise SignetError(
                f"{name} opens a whole password manager, so no command is given it. "
                "Ask the user to link the item that you need, with `signet secret link`."
            )
        _check_use(secrets | links, name, program)
    values = {name: secret.value for name, secret in secrets.items()}
    for name in dict.fromkeys(variables.values()):
        if name in links:
            values[name] = fetch_linked(vault, name)
    # With a session key, a command would reach every item, and not only those that are linked.
    keys = _session_keys(os.environ) if links else {}
    environment = {name: value for name, value in os.environ.items() if name not in keys}
    environment |= {variable: values[name] for variable, name in variables.items()}
    # Secrets that the command was not given are redacted too: it may print the file they came from.
    redacted = {
        name: value
        for name, value in ({f"${name}": key for name, key in keys.items()} | values).items()
        if name in variables.values() or len(value) >= SHORTEST_RECOGNISED
    }
    return Launch(program, command, environment, redacted)


def fetch_linked(vault: Vault, name: str) -> str:
    """A session key in the vault comes first: a harness's environment cannot be renewed."""
    stored = {name: secret.value.strip() for name, secret in vault.unseal().items()}
    managers = Managers(_session_keys(os.environ | stored), vault.settings.manager_timeout_seconds)
    try:
        value = managers.fetch(vault.links()[name].value)
    except SignetError as error:
        raise SignetError(f"{name} could not be fetched. {error}") from None
    check_value(name, value)
    return value


def _session_keys(values: Mapping[str, str]) -> dict[str, str]:
    return {
        name: key for name, key in values.items() if key.strip() and SESSION_KEY.fullmatch(name)
    }


def allowed_program(named: str) -> str:
    """What `--allow` records: a bare name as it is, a path in full."""
    if not named.strip() or (locate(named) is None and re.search(r"[\s,]", named)):
        raise SignetError(
            f"{named!r} is not a program. Give --allow one name or path, without arguments, "
            "and repeat it for each program."
        )
    return str(expanded(named).absolute()) if os.sep in named else named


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
    if allow and program not in map(locate, allow):
        raise SignetError(
            f"{name} may only be given to {', '.join(allow)}, and {program} is not allowed. "
            "Run an allowed program directly, or ask the secret's owner to change its --allow."
        )
