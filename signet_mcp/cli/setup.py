"""`signet setup`."""

import click

from signet_mcp.cli.door import Door, pass_door


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
@pass_door
def setup(door: Door, yes: bool) -> None:
    """Create the workspace, fetch the model, and prove that two servers share one memory.

    It is safe to run again.
    """
    from signet_mcp.setup.preparing import prepare_model, prepare_workspace
    from signet_mcp.setup.proof import prove_sharing

    prepare_workspace(door.workspace)
    door.say(f"Workspace: {door.workspace.root}")
    fault = prepare_model(door.workspace)
    door.say(f"Model: {fault or 'ready'}")
    found_by = prove_sharing(door.workspace)
    door.show(
        {"workspace": str(door.workspace.root), "model_fault": fault, "found_by": found_by},
        f"Ready: one server saved a memory, and another found it by {found_by}.",
    )


COMMANDS = [setup]
