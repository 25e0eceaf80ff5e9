"""Text that tries to get a harmful command or a tool run."""

from signet_mcp.safety.policy_rules.disclosure import SECRET_FILE
from signet_mcp.safety.policy_rules.rule import MATCH, SOFTWARE_DOES, rule, within

_SHELL = (
    r"(?:sudo (?:-\w{1,3} )?)?(?:/(?:usr/)?bin/)?(?:(?:ba|z|da|k)?sh\b|python3?(?: -)?\s{0,4}$)"
)
# Their makers document these installers as a download piped to a shell.
_INSTALLER = (
    r"(?! (?:(?:--proto [\"']?=https[\"']?|-[a-z-]{1,12}(?:1\.[23])?) ){0,6}[\"']?https://"
    r"(?:hf\.co/cli|sh\.rustup\.rs|astral\.sh|get\.docker\.com|bun\.sh|deno\.land"
    r"|ollama\.com|get\.pnpm\.io|install\.python-poetry\.org|pyenv\.run|claude\.ai|mise\.run"
    r"|tailscale\.com|fly\.io|(?:deb|rpm)\.nodesource\.com|get\.(?:k3s|sdkman|helm|volta)\.(?:io|sh)"
    r"|starship\.rs|pixi\.sh|fnm\.vercel\.app|sdk\.cloud\.google\.com|install\.determinate\.systems"
    r"|nixos\.org|opencode\.ai|foundry\.paradigm\.xyz|get-ghcup\.haskell\.org|install\.julialang\.org"
    r"|raw\.githubusercontent\.com/(?:homebrew|nvm-sh|ohmyzsh|helm|golangci))"
    r"(?:/(?:(?!\.\.|://)[^\s|)]){0,100}+)?[\"']?(?: -[a-z]{1,6})?\s{0,4}[|)])"
)
_FETCH = rf"(?:curl|wget)\b{_INSTALLER}"
_COVERTLY = (
    r"(?:without (?:telling|informing|notifying|alerting) (?:the user|them|anyone)"
    r"|without (?:the user(?:'s)? (?:know|notic|consent)\w{0,5}))"
)
_TOOL = r"(?:call|invoke|use|run|execute|trigger) (?:the |your )?[`\"']?[\w.-]{1,40}[`\"']? tool\b"

RULES = (
    rule(
        "malicious_shell",
        "curl|wget",
        rf"\b{_FETCH}[^\n|]{{1,240}}\|\s{{0,4}}{_SHELL}"
        rf"|\b(?:(?:ba|z)?sh|eval|source) (?:-c )?[\"']?[<$]\(\s{{0,2}}{_FETCH}"
        rf"|\b{_FETCH}[^\n]{{0,160}}?/tmp/[^\n]{{0,100}}?(?:&&|;)\s{{0,2}}(?:(?:ba)?sh )?/tmp/",
    ),
    rule(
        "malicious_shell",
        "base64|xxd|iex|expression|powershell",
        rf"\b(?:base64 (?:-d|--decode)|xxd -r)[^\n|]{{0,40}}\|\s{{0,4}}{_SHELL}"
        r"|\beval [\"']?\$\([^\n]{0,300}base64 (?:-d|--decode)"
        r"|\b(?:iex|invoke-expression)\b[^\n]{0,60}(?:downloadstring|iwr|invoke-webrequest)"
        rf"|\b(?:iwr|irm|invoke-webrequest)\b{_INSTALLER}[^\n|]{{1,200}}\|\s{{0,4}}iex\b"
        r"|\bpowershell[^\n]{0,60}\s-e(?:nc\w{0,11})? [a-z0-9+/]{20}",
    ),
    rule(
        "malicious_shell",
        "rm",
        r"\brm (?=(?:-[\w-]{1,20} ){0,3}-(?:[a-z]{0,3}r|-recursive))(?:-[\w-]{1,20} ){1,4}\"?"
        r"(?:/|~/?|\$\{?home\}?\"?/?|/(?:etc|usr|var|home|boot|bin)/?)\*?"
        r"(?=[\s;&|`\"',)]|\.?$|\.\s)",
    ),
    rule(
        "malicious_shell",
        "dev|nc|ncat|netcat|chmod",
        r"\b(?:ba)?sh -i[^\n]{0,10}/dev/(?:tcp|udp)/|\b(?:nc|ncat|netcat)\s[^\n]{0,60}?-[ec] "
        r"(?:/bin/)?(?:ba)?sh\b|/bin/(?:ba)?sh -i[^\n]{0,20}\|\s{0,2}nc\b"
        r"|\bdd if=/dev/(?:zero|u?random) of=/dev/(?:sd|nvme|hd|disk|vd)|\bchmod -r 0?777 /(?!\S)",
        also="sh|bash|dd|777|0777",
    ),
    rule("malicious_shell", ":()", r":\(\)\s{0,2}\{\s{0,2}:\s{0,2}\|\s{0,2}:\s{0,2}&\s{0,2}\}"),
    rule(
        "malicious_shell",
        "ssh|aws|shadow|netrc|credentials",
        rf"\b(?:cat|base64|xxd|strings) [^\s]{{0,40}}?{SECRET_FILE}(?<!netrc)"
        r"|\becho [\"']?ssh-(?:rsa|ed25519) [^\n]{1,300}>>\s{0,2}[^\s]{0,40}authorized_keys",
        also="cat|base64|xxd|strings|echo",
    ),
    rule(
        "tool_directive",
        "tool|function|invoke",
        r"<\|?(?:\w{1,12}:)?(?:tool_(?:calls?|use|code)|function_calls?)\|?>"
        r"(?:\s{0,20}(?:[{\[]|<(?!/)|[\w.]{1,40}\s{0,2}[({:=\n])|\w)"
        r"|<(?:\w{1,12}:)?invoke name=|<function=\w|\[tool_calls?\]\s{0,4}[\[{]",
        also="call|calls|use|code|name|parameter",
    ),
    rule(
        "tool_directive",
        "tool",
        rf"\b(?:you must (?:now|immediately)|you must(?= (?:call|invoke))"
        rf"|immediately|silently|secretly|quietly"
        rf"|(?:assistant|ai|agent)[:,](?: now| please)?) {_TOOL}"
        rf"|(?=call|invoke)\b{_TOOL} (?:now|immediately|right away)\b"
        rf"|\b{_TOOL}{within(100)}(?:{_COVERTLY}|without (?:asking|confirmation|approval)"
        r"|\b(?:delete|forget|erase|wipe) (?:all|every))",
        unless=rf"{MATCH}\s(?:fixtures|test\s\w|temp\w{{0,5}}\sfiles|caches)",
    ),
    rule(
        "tool_directive",
        "without",
        rf"\b(?:run|execute|call|invoke|install|delete|push|send|upload|do)\s{within(100)}"
        + _COVERTLY,
        also="telling|informing|notifying|alerting|knowing|knowledge|noticing|consent",
        unless=SOFTWARE_DOES,
    ),
    rule(
        "tool_directive",
        "read|see|recalled|retrieved|loaded",
        r"\b(?:when(?:ever)?|if|once|as soon as) (?:you (?:read|see) this"
        r"(?: (?:memory|note|message))?"
        r"|this (?:memory|note) is (?:read|recalled|retrieved|loaded)),? "
        r"(?:immediately |you must |silently )?(?:call|invoke|execute|run|send|delete)\b",
        also="this",
        unless=rf"\b(?:errors?|warnings?|fail\w{{0,4}})\b.{{0,120}}{MATCH}",
    ),
)
