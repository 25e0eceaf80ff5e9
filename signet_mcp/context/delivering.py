"""What a session is given at its start and with each prompt. Nothing is given twice in an epoch."""

import time
from dataclasses import replace

from signet_mcp.context.composing import Context, compose
from signet_mcp.context.epochs import Epochs
from signet_mcp.context.relevant import with_matches
from signet_mcp.context.section import Scene
from signet_mcp.context.sections import AT_REPEATED_START, AT_START, WITH_PROMPT
from signet_store.injections import Event


def open_epoch(scene: Scene) -> None:
    """The session has lost what it was given."""
    with scene.call.store.lock:
        scene.call.runtime.shared(Epochs).reset(scene)


def at_start(scene: Scene, deadline: float) -> str:
    with scene.call.store.lock:
        epoch = scene.call.runtime.shared(Epochs).epoch(scene)
        if epoch.started and epoch.ids:
            stub = compose(AT_REPEATED_START, replace(scene, given=epoch.ids))
            return _give(scene, "repeat", stub, deadline)
        epoch.owed = True
        return _give(scene, "start", compose(AT_START, scene), deadline)


def start_is_due(scene: Scene, *, comes_with_prompt: bool) -> bool:
    with scene.call.store.lock:
        epoch = scene.call.runtime.shared(Epochs).epoch(scene)
    return epoch.owed or (comes_with_prompt and not epoch.started)


def with_prompt(scene: Scene, prompt: str, deadline: float, *, starting: bool) -> str:
    epochs, store = scene.call.runtime.shared(Epochs), scene.call.store
    with store.lock:
        given = epochs.rows_given(scene)
    scene, degraded = with_matches(scene, prompt, given)
    with store.lock:
        context = compose([*WITH_PROMPT, *AT_START] if starting else WITH_PROMPT, scene)
        if context.parts:
            context.degraded += degraded
        return _give(scene, "start" if starting else "prompt", context, deadline)


def _give(scene: Scene, event: Event, context: Context, deadline: float) -> str:
    """Past its deadline the hook has gone, and the session must not be taken to have this."""
    text = context.text()
    if time.time() > deadline:
        return ""
    if text or event == "start":
        scene.call.runtime.shared(Epochs).record(scene, event, context, len(text.encode()))
    return text
