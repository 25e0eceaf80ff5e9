"""`signet serve`, and the tokens that it asks for over HTTP."""

from contextlib import suppress
from typing import Any

import click

from signet_mcp.cli.common import (
    PATH_TEXT,
    CliClient,
    agent_option,
    json_option,
    outer_workspace,
    pass_client,
    workspace_option,
)
from signet_mcp.server import launch
from signet_mcp.transport.remote import TOKEN_ROLES, new_token, token_hash
from signet_mcp.workspace import DEFAULT_AGENT, Workspace, agent_name


@click.command()
@click.option("--harness", metavar="NAME", help="The harness that launched it.")
@click.option("--tools", metavar="SET,…", help="Toolsets to offer, or all. Default: server.tools.")
@click.option("--http", metavar="HOST:PORT", help="Serve a team over HTTP. Port 0 picks one.")
@click.option(
    "--mode",
    type=click.Choice(["team", "hybrid"]),
    help="team (the default): every request needs a token. hybrid: loopback needs none.",
)
@click.option("--tls-cert", type=PATH_TEXT, metavar="FILE", help="A certificate chain, as PEM.")
@click.option("--tls-key", type=PATH_TEXT, metavar="FILE", help="Its key, if in another file.")
@click.option("--behind-tls-proxy", is_flag=True, help="A proxy in front provides TLS.")
@click.option("--allow-host", metavar="NAME", multiple=True, help="A name that clients use for it.")
@click.option("--allow-origin", metavar="URL", multiple=True, help="An Origin header to accept.")
@agent_option
@workspace_option
def serve(
    workspace: str | None,
    agent: str | None,
    harness: str | None,
    tools: str | None,
    http: str | None,
    **options: Any,
) -> None:
    """Run the MCP server: on standard input and output, as harnesses launch it, or over HTTP.

    \b
    signet serve --harness codex --tools all
    signet serve --http 127.0.0.1:8471 --allow-host memory.example.com
    """
    workspace = workspace or outer_workspace()
    if http is None:
        if given := [name for name, value in options.items() if value]:
            raise click.UsageError(f"--{given[0].replace('_', '-')} needs --http HOST:PORT.")
        launch.serve(workspace, agent, harness, tools)
        return
    from signet_mcp.server.http.app import serve_http
    from signet_mcp.server.http.listener import Listener

    local_agent = agent_name(agent) if options.pop("mode") == "hybrid" else None
    chosen = None if tools is None else tools.replace(",", " ").split()
    with suppress(KeyboardInterrupt):
        listener = Listener(http, **options)
        serve_http(Workspace.locate(workspace), listener, chosen, local_agent, harness, click.echo)


@click.group()
def token() -> None:
    """The tokens with which a team reaches `signet serve --http`.

    \b
    signet token create ana-laptop --agent ana --role agent
    """


@token.command()
@click.argument("name")
@click.option("--agent", metavar="NAME", help="Whose memory it reads and writes. Default: NAME.")
@click.option(
    "--role",
    type=click.Choice(TOKEN_ROLES),
    default="agent",
    help="What it may do. Default: agent.",
)
@click.option("--project", help="Its only project: a git remote, a name or a folder.")
@click.option("--expires", metavar="WHEN", help="A span such as 90d or 12h, or a date.")
@workspace_option
@json_option
def create(
    name: str, agent: str | None, workspace: str | None, as_json: bool, **options: Any
) -> None:
    """Make a token, and show it this once.

    \b
    signet token create ana-laptop --agent ana --role agent
    signet token create ci --agent ci --role readonly --project github.com/acme/shop --expires 90d
    """
    client, secret = CliClient(workspace or outer_workspace(), None, as_json), new_token()
    made = client.call(
        "token_create", name=name, agent=agent or name, hash=token_hash(secret), **options
    )
    client.show({"token": secret, **made.result["tokens"][0]}, secret)
    if not as_json:
        client.say(f"{made.text}\nCopy it now: only its hash is kept.")
    if (agent or name) == DEFAULT_AGENT:
        client.say("This token reads your own memory, your transcripts included.")


@token.command("list")
@pass_client
def list_tokens(client: CliClient) -> None:
    """List the tokens, with what each may do and when it was last used.

    \b
    signet token list
    """
    client.run("token_list")


@token.command()
@click.argument("name")
@pass_client
def revoke(client: CliClient, name: str) -> None:
    """End a token. Its next request is refused, and what it saved stays.

    \b
    signet token revoke ana-laptop
    """
    client.run("token_revoke", name=name)


COMMANDS = [serve, token]
