"""Times and names as the pages show them."""

from datetime import UTC, datetime

from signet_mcp.text import counted

__all__ = ["ago", "counted", "day", "spaced"]


def day(moment: str) -> str:
    date = datetime.fromisoformat(moment)
    return f"{date.day} {date:%b %Y}"


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    if not -60 < seconds < 7 * 86400:
        return day(moment)
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"


def spaced(code: str) -> str:
    return code.replace("_", " ")
