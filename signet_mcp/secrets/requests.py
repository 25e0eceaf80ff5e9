"""The arguments of the `secrets` tools."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from signet_mcp import schema as args
from signet_mcp.schema import LocalOperation, Request


class ListRequest(Request):
    """Names of the secrets that secret_exec can use. No tool returns a value."""


class ExecRequest(Request):
    """Run a program with secrets in its environment; they are redacted from its output.
    There is no shell, so $VAR in an argument is not expanded."""

    command: Annotated[list[str], Field(min_length=1), BeforeValidator(args.decoded)] = Field(
        description="The program, then each argument."
    )
    secrets: Annotated[dict[str, args.Name], BeforeValidator(args.decoded)] = Field(
        description="Environment variable -> secret name."
    )
    timeout_seconds: float = Field(300, gt=0, le=1800)


class StatusRequest(Request):
    """The result, or output so far, of a secret_exec that was still running."""

    job_id: args.Name


SECRET_LIST = LocalOperation("secret_list", ListRequest)
SECRET_EXEC = LocalOperation("secret_exec", ExecRequest)
SECRET_EXEC_STATUS = LocalOperation("secret_exec_status", StatusRequest)
REQUESTS = {each.name: each.request for each in (SECRET_LIST, SECRET_EXEC, SECRET_EXEC_STATUS)}
