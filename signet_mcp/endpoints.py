"""What the clients of model endpoints share: reading an address, and `Retry-After`."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

import httpx2

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
LONGEST_RETRY_SECONDS = 24 * 3600


def endpoint_url(base: str, route: str) -> httpx2.URL | None:
    """Accept a bare server, its `/v1`, or the whole address. None unless it is http or https."""
    try:
        url = httpx2.URL(base)
    except httpx2.InvalidURL:
        return None
    if url.scheme not in ("http", "https") or not url.host:
        return None
    return url.copy_with(path=f"{url.path.rstrip('/').removesuffix(route) or '/v1'}{route}")


def retry_after(response: httpx2.Response) -> float:
    """`Retry-After` in seconds, whether it was sent as a number or a date. 0 if there is none."""
    header, seconds = response.headers.get("retry-after", "").strip(), 0.0
    if re.fullmatch(r"\d+(?:\.\d+)?", header):
        seconds = float(header)
    elif (date := parsedate_tz(header)) and date[0] <= 9999:
        seconds = mktime_tz(date) - time.time()
    return min(max(seconds, 0), LONGEST_RETRY_SECONDS)
