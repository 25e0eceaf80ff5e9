"""The `signet` command. What harnesses launch skips the command-line library, which is slow."""

import sys

SERVE_OPTIONS = ("workspace", "agent", "harness", "tools")


def main() -> None:
    command, words = sys.argv[1:2], sys.argv[2:]
    if (hook_words := words_for_hook(sys.argv[1:])) is not None:
        received = b""
        if event := next((w for w in hook_words if w in ("pre-tool", "post-tool")), None):
            from signet_mcp.hooks.tool import exit_if_usual

            received = exit_if_usual(event, hook_words)
        from signet_mcp.hooks.launch import run_hook

        run_hook(hook_words, received)
    elif command == ["serve"] and (options := plain_options(words, SERVE_OPTIONS)) is not None:
        from signet_mcp.errors import SignetError
        from signet_mcp.server.launch import serve

        try:
            serve(**options)
        except SignetError as error:
            sys.exit(str(error))
    else:
        from signet_mcp.cli.app import run

        run()


def words_for_hook(words: list[str]) -> list[str] | None:
    """The rest of a hook's command line, right or wrong: click would exit 2, and block a prompt."""
    flag, equals, _ = "".join(words[:1]).partition("=")
    at = 0 if flag != "--workspace" else 1 if equals else 2
    if words[at : at + 1] != ["hook"] or words[at + 1 :] in (["--help"], ["-h"]):
        return None
    return words[:at] + words[at + 1 :]


def plain_options(words: list[str], names: tuple[str, ...]) -> dict[str, str] | None:
    """`--name value` pairs, or None if there is anything else, such as `--help`."""
    flags, values = words[::2], words[1::2]
    if len(flags) != len(values) or not set(flags) <= {f"--{name}" for name in names}:
        return None
    return {flag[2:]: value for flag, value in zip(flags, values, strict=True)}


if __name__ == "__main__":
    main()
