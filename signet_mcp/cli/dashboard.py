"""`signet dashboard`."""

import threading
from contextlib import suppress

import click

from signet_mcp.cli.common import CliClient, pass_client
from signet_mcp.transport.client import LeaderClient


@click.command()
@click.option("--no-open", is_flag=True, help="Print the address without opening a browser.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="Default: its usual one.",
)
@pass_client
def dashboard(client: CliClient, no_open: bool, port: int) -> None:
    """See, correct and approve what your agents know, in a browser. Ctrl-C ends it.

    \b
    signet dashboard
    signet dashboard --no-open --port 8470
    """
    import webbrowser

    from signet_mcp.dashboard.app import serve

    def announce(url: str) -> None:
        client.show({"url": url}, url)
        if not no_open:  # On a thread, since a browser in the terminal would wait for the server.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    leader = LeaderClient(client.workspace, client.leader.agent, harness="dashboard", person=True)
    with suppress(KeyboardInterrupt):
        serve(leader, port, announce)


COMMANDS = [dashboard]
