"""Offering the user's own harness as the model that judges what may be a rule."""

import shutil
from collections.abc import Callable

from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace
from signet_sync.harnesses.installation import Installation

DREAMERS = ("claude-code", "codex")


def offer_dreamer(
    workspace: Workspace,
    connected: list[Installation],
    say: Callable[[str], None],
    agrees: Callable[[str], bool],
) -> None:
    """It spends the user's allowance, so `agrees` must be their answer to this very question."""
    settings = SettingsFile(workspace.settings_file)
    dreaming = settings.read().dreaming
    usable = (e for e in connected if e.name in DREAMERS and shutil.which(e.harness.command))
    if dreaming.provider != "rules" or (chosen := next(usable, None)) is None:
        return
    title = chosen.harness.title
    say(
        f"Signet learns your plainer corrections for free. {title} could judge the unclear ones, "
        "in the background: about one prompt in five, with the reply or command before it, and "
        "what is saved.\n"
        f"  That uses your own {title} plan: some 1,500 tokens a request plus the harness's own "
        f"overhead, and at most {dreaming.daily_tokens:,} a day (dreaming.daily_tokens)."
    )
    if agrees(f"Let {title} do that?"):
        settings.set("dreaming.provider", chosen.name)
        say("  Done. To stop it, run `signet config set dreaming.provider rules`.")
    else:
        say(f"  Left off. To turn it on, run `signet config set dreaming.provider {chosen.name}`.")
