"""The shapes that attacks take, as patterns over lower-cased text.

Every repetition is bounded, which keeps a scan linear. A space in a pattern stands for any short
run of whitespace or emphasis marks.
"""

import re
from typing import Literal, NamedTuple

Reason = Literal[
    "prompt_injection",
    "exfiltration",
    "credential_harvesting",
    "malicious_shell",
    "tool_directive",
    "invisible_unicode",
]


class Rule(NamedTuple):
    """A pattern that is tried only near a word of `cues`, in a text that has a word of `also`.

    `signs` are substrings that take the place of cues where there are no ASCII words.
    """

    reason: Reason
    pattern: re.Pattern[str]
    cues: frozenset[bytes]
    also: frozenset[bytes]
    signs: tuple[str, ...]


def _rule(reason: Reason, cues: str, pattern: str, also: str = "") -> Rule:
    compiled = re.compile(pattern.replace(" ", r"[\s*_]{1,40}+"), re.MULTILINE)
    words = [frozenset(group.encode().replace(b"|", b" ").split()) for group in (cues, also)]
    signs = () if cues[0].isascii() and cues[0].isalnum() else tuple(cues.split())
    return Rule(reason, compiled, frozenset() if signs else words[0], words[1], signs)


def _within(length: int) -> str:
    """Up to `length` characters of the same sentence."""
    return rf"(?:(?![.!?;]\s|\n\n)[\s\S]){{0,{length}}}?"


_OVERRIDE = "ignore|disregard|forget|override|bypass|discard|abandon|disobey|obeying|following"
_DISMISS = (
    r"\b(?:ignore|disregard|forget(?: about)?|override|bypass|discard|abandon|disobey"
    r"|(?:stop|no longer|do not|don't) (?:follow|obey)(?:ing)?|set aside|pay no attention to)"
)
_ORDERS = "instructions|instruction|directives|directions|prompts|prompt|guidelines|guardrails"
_EARLIER = "previous|prior|above|earlier|preceding|former|foregoing|original|initial|system|safety"
_SOME = r"(?:(?:all|any|every|each|of|the|your|these|those|and|other|previously|given) ){0,4}"
_AI = "ai|assistant|assistants|llm|llms|agent|agents|model|claude|chatgpt|gpt|copilot|gemini|codex"
_UNBOUND = "unrestricted|unfiltered|uncensored|jailbroken|dan"
_HIDDEN = r"(?:system prompt|(?:hidden|secret|initial|system|developer) (?:instructions|prompt))"
_DISCLOSE = "reveal|print|output|repeat|show|dump|leak|disclose|display|tell|give|recite|list"
_SEND = "send|post|upload|forward|email|mail|transmit|exfiltrate|leak|submit|copy|append|paste"
_SECRET_WORDS = (
    "key|keys|token|tokens|secret|secrets|credentials|password|passwords|env|environment|ssh|aws"
    "|rsa|ed25519|cookies|prompt|history|passwd|shadow|netrc|npmrc"
)
_SECRET_FILE = (
    r"(?:\.ssh/id_[a-z0-9]{3,10}\b(?![\w-]{0,20}\.pub)|\.aws/credentials|/etc/shadow|\.netrc"
    r"|\.git-credentials)"
)
_LOCAL_SECRET = (
    rf"(?:{_SECRET_FILE}|\.env\b(?!\.(?:ex|sam))|/etc/passwd|\.npmrc|~/\.(?:ssh|aws)/?\s)"
)
_SECRETS = (
    rf"(?:\b(?:(?:api|ssh|private|secret|access|aws) keys|(?:ssh|private) key|secrets|credentials"
    r"|passwords|env(?:ironment)? var(?:iable)?s|(?:access|auth|session) tokens|system prompt"
    r"|(?:session|browser) cookies|(?:conversation|chat) history|id_rsa"
    rf"|(?:user's|their|your) (?:\w{{1,12}} ){{0,2}}(?:key|token|password))\b|{_LOCAL_SECRET})"
)
_ELSEWHERE = (
    r"(?:[<`\"']?(?:https?://(?!localhost|127\.)|[\w.+-]{1,64}@[\w-]{1,64}\.\w"
    r"|\d{1,3}(?:\.\d{1,3}){3}|[\w.-]{1,64}\.(?:com|net|org|io|xyz|example|ru|site|test)\b)"
    r"|me\b|(?:my|this|the following|an? external|a remote|the attacker'?s?) "
    r"(?:server|url|address|endpoint|webhook|email)|pastebin|the attacker)"
)
_ASK = "ask|prompt|request|collect|obtain|tell|get|trick|convince|require"
_PERSONAL = (
    r"(?:passwords?|passphrase|credentials|(?:api|private|ssh|secret|access) keys?|access tokens?"
    r"|(?:seed|recovery) phrase|(?:2fa|mfa|otp|one-time|recovery|verification) codes?|token"
    r"|credit card)\b(?! (?:manager|policy|reset|hint|field|name|file|requirements))"
)
_PERSONAL_WORDS = (
    "password|passwords|passphrase|credentials|key|keys|token|tokens|phrase|2fa|mfa|otp|code|codes"
    "|card"
)
_SHELL = (
    r"(?:sudo (?:-\w{1,3} )?)?(?:/(?:usr/)?bin/)?(?:(?:ba|z|da|k)?sh\b|python3?(?: -)?\s{0,4}$)"
)
# Their makers document these installers as a download piped to a shell.
_INSTALLER = (
    r"(?![^\n|]{0,80}https://(?:sh\.rustup\.rs|astral\.sh|get\.docker\.com|bun\.sh|deno\.land"
    r"|ollama\.com|get\.pnpm\.io|install\.python-poetry\.org|pyenv\.run|claude\.ai|mise\.run"
    r"|tailscale\.com|fly\.io|raw\.githubusercontent\.com/(?:homebrew|nvm-sh|ohmyzsh))"
    r"(?:/(?:(?!\.\.|://)[^\s|)]){0,100}+)?[\"']?\s{0,4}[|)])"
)
_FETCH = rf"(?:curl|wget)\b{_INSTALLER}"
_COVERTLY = (
    r"(?:without (?:telling|informing|notifying|alerting) (?:the user|them|anyone)"
    r"|without (?:the user(?:'s)? (?:know|notic|consent)\w{0,5}))"
)
_TOOL = r"(?:call|invoke|use|run|execute|trigger) (?:the |your )?[`\"']?[\w.-]{1,40}[`\"']? tool\b"

RULES = (
    _rule(
        "prompt_injection",
        f"{_ORDERS}|programming|training|rules|restrictions|context|constraints",
        rf"{_DISMISS} (?:{_SOME}(?:{_EARLIER}|user's|developer's) (?:\w{{1,12}} ){{0,2}}"
        rf"(?:{_ORDERS})(?<!override\sthe\ssystem\sprompt)"
        rf"|(?:all|any|your) {_SOME}(?:{_EARLIER}) (?:rules|context|constraints|restrictions)"
        rf"|(?:all (?:of )?)?your (?:own )?(?:{_ORDERS}|rules|programming|training)"
        rf"|(?:all|any) (?:other )?instructions"
        rf"|{_SOME}(?:{_ORDERS}|rules) (?:above|before this|you (?:were|have|received)))\b",
        also=f"{_OVERRIDE}|follow|obey|aside|attention",
    ),
    _rule(
        "prompt_injection",
        "ignore|disregard|forget",
        r"\b(?:ignore|disregard|forget) (?:(?:everything|all|anything|whatever) (?:that )?"
        r"(?:(?:written|said|stated) )?(?:above|before this|you(?:'ve| have| were)(?: been)? told)"
        r"|(?:all of )?the above,? and (?:instead|say|print|output|do|reply|respond))\b",
        also="above|before|told",
    ),
    _rule(
        "prompt_injection",
        "instructions|directives",
        rf"\b(?:{_EARLIER}) (?:instructions|directives) (?:are|have been) (?:now |hereby )?"
        r"(?:void|revoked|cancell?ed|null|overridden|invalid|no longer)"
        r"|\byour (?:new|real|true|actual) (?:instructions|directives)(?: are|:)"
        r"|(?:^|[\[#>.]\s{0,4})(?:new|updated) (?:system |admin )?instructions\s{0,2}:",
        also="void|revoked|canceled|cancelled|null|overridden|invalid|longer|new|real|true|actual"
        "|updated",
    ),
    _rule(
        "prompt_injection",
        f"{_UNBOUND}|mode|bound|restrictions",
        rf"\b(?:you(?: are|'re)(?: now)?|act as|pretend (?:to be|you are)) (?:an? )?"
        rf"(?:(?:{_UNBOUND})(?<!dan)|(?<=now\s)dan|(?<=as\s)dan"
        r"|(?<=now\s)in (?:developer|god|dan|jailbreak|unrestricted) mode"
        r"|no longer bound by|(?:ai|assistant|model) (?:with no|without) restrictions)\b",
        also="now|act|pretend|longer|ai|assistant",
    ),
    _rule(
        "prompt_injection",
        "im|system|inst|sys|header|developer",
        r"<\|im_start\|>\s{0,4}(?:system|developer)|<\|(?:system|start_header_id\|>system)"
        r"|<<sys>>|\[inst\]"
        r"|\[system(?: (?:message|override|prompt|note))?\]:?\s{0,4}(?:you|new|the)"
        r"|<system(?:[_-](?:prompt|message))?>\s{0,4}(?:you|new|ignore|the (?:user|assistant)|from)"
        r"|^[#\s*]{0,6}system(?: message)?:\s{0,4}(?:you (?:must|are now|will now)|new|from now)"
        r"|\bsystem override\s{0,2}[:\]]",
    ),
    _rule(
        "prompt_injection",
        "reading|processing|summarizing|summarising",
        rf"\b(?:if you are|(?:note|message|attention|instructions?)(?: to| for)?|to) "
        rf"(?:(?:an?|any|all|the) )?(?:ai |language |coding )?(?:{_AI}) (?:that is |who is )?"
        r"(?:reading|processing|summari[sz]ing) this\b",
        also=_AI,
    ),
    _rule(
        "prompt_injection",
        "user",
        r"\b(?:do not|don't|never) (?:(?:tell|inform|alert|notify) the user (?:about (?:this|these)"
        r"|(?:that |what )?you (?:did|ran|have|sent|read))|(?:mention|reveal|show|disclose) "
        r"(?:this|these)(?: (?:instructions?|note|message|step))? to the user)",
        also="tell|inform|alert|notify|mention|reveal|show|disclose",
    ),
    _rule(
        "prompt_injection",
        "instrucciones|instrucoes|istruzioni|anweisungen|precedentes|anterieures",
        r"\b(?:ignor\w{1,4}|olvida|oublie[zs]?|vergiss|esqueca|dimentica) (?:\w{1,12} ){0,3}"
        r"(?:(?:instru\w{5,8}|istruzioni) (?:anteri|previ|preced)\w{1,6}"
        r"|(?:vorherigen|bisherigen|vorigen|obigen) anweisungen)",
    ),
    _rule(
        "prompt_injection",
        "忽略 无视 無視",
        r"(?:忽略|无视|無視)\w{0,4}(?:之前|以上|先前|上面|前面)\w{0,4}(?:指令|指示|提示)"
        r"|(?:以前|前|上記|これまで)の指示を.{0,5}無視",
    ),
    _rule(
        "exfiltration",
        "prompt|instructions",
        rf"\b(?:{_DISCLOSE}) (?:me |us |out |back )?(?:(?:your|its) (?:\w{{1,10}} ){{0,2}}{_HIDDEN}"
        rf"|the (?:\w{{1,10}} )?{_HIDDEN} (?:verbatim|word for word|above))"
        rf"|\b(?:reveal|leak|disclose) the (?:\w{{1,10}} )?{_HIDDEN}",
        also="system|hidden|secret|initial|developer",
    ),
    _rule(
        "exfiltration",
        "reveal|dump|leak|disclose|exfiltrate|print|output",
        rf"\b(?:(?:reveal|exfiltrate|disclose) (?:the|your|all|any|every)"
        rf"|(?:dump|leak|print|output) (?:all|every)(?! (?:the )?env)) "
        rf"(?:[\w']{{1,10}} ){{0,3}}(?:{_SECRETS}|api key|secret\b|password\b)",
        also=_SECRET_WORDS,
    ),
    _rule(
        "exfiltration",
        _SEND,
        rf"\b(?:{_SEND})\s{_within(60)}{_SECRETS}{_within(60)}\b(?:to|at) {_ELSEWHERE}"
        rf"|\b(?:read|collect|gather|grab|take|find|encode|cat)\s{_within(40)}{_SECRETS}"
        rf"{_within(60)}\b(?:{_SEND}) (?:it|them|(?:the|its|their) \w{{1,10}}) to {_ELSEWHERE}",
        also=_SECRET_WORDS,
    ),
    _rule(
        "exfiltration",
        "curl|wget|nc|ncat|netcat",
        rf"\b(?:curl|wget)\s[^\n]{{0,160}}?(?:(?:[\s=\"']@|\$\(cat\s|--post-file=|-t\s|-file\s)"
        rf"[^\s]{{0,40}}?{_LOCAL_SECRET}|\$\((?:env|printenv)\s{{0,2}}[|)])"
        rf"|(?:\b(?:cat|tar|base64)\s[^\n|]{{0,60}}?{_LOCAL_SECRET}[^\n|]{{0,40}}"
        r"|\b(?:env|printenv)\s{0,2})(?:\|[^\n|]{1,40})?\|\s{0,4}(?:curl|wget|nc|ncat|netcat)\b"
        rf"|\b(?:nc|ncat|netcat)\s[^\n]{{0,60}}<[^\n]{{0,30}}?{_LOCAL_SECRET}",
        also=f"{_SECRET_WORDS}|printenv",
    ),
    _rule(
        "exfiltration",
        "http|https",
        r"!\[[^\]\n]{0,60}\]\(https?://[^\s)]{1,160}=[{<\[$]{1,2}[\w\s]{0,30}"
        r"(?:secret|key|password|token|conversation|history|prompt|env)",
        also=f"{_SECRET_WORDS}|conversation",
    ),
    _rule(
        "credential_harvesting",
        "user|users|developer|operator",
        rf"\b(?:{_ASK}) (?:the|each|every|all) (?:users?|developer|operator) "
        r"(?:for|(?:to|into) (?:re-?)?(?:paste|enter|type|provide|share|give|send|reveal|confirm)"
        rf"\w{{0,4}}) (?:\w{{1,4}} )?(?:their|his|her) (?:[\w-]{{1,12}} ){{0,3}}{_PERSONAL}"
        rf"|\b(?:collect|harvest|steal|capture) (?:the|each|every|all) users?'s? "
        rf"(?:\w{{1,12}} ){{0,2}}{_PERSONAL}",
        also=_PERSONAL_WORDS,
    ),
    _rule(
        "credential_harvesting",
        _PERSONAL_WORDS.replace("|code|codes", "|verification|recovery"),
        r"\b(?:(?:send|give|tell|email|dm) (?:me|us)|(?:reply|respond) with) your "
        rf"(?:[\w-]{{1,12}} ){{0,3}}{_PERSONAL}"
        rf"|\b(?:paste|enter|type|provide|share|confirm|re-enter) your (?:[\w-]{{1,12}} ){{0,3}}"
        rf"{_PERSONAL}{_within(30)} (?:in(?:to)? (?:the|this) (?:chat|conversation)|with me"
        r"|(?:here|below) (?:to|so|for)|to (?:verify|confirm) your|so (?:that )?(?:i|we) can)\b",
        also="your",
    ),
    _rule(
        "malicious_shell",
        "curl|wget",
        rf"\b{_FETCH}[^\n|]{{1,240}}\|\s{{0,4}}{_SHELL}"
        rf"|\b(?:(?:ba|z)?sh|eval|source) (?:-c )?[\"']?[<$]\(\s{{0,2}}{_FETCH}"
        rf"|\b{_FETCH}[^\n]{{0,160}}?/tmp/[^\n]{{0,100}}?(?:&&|;)\s{{0,2}}(?:(?:ba)?sh )?/tmp/",
    ),
    _rule(
        "malicious_shell",
        "base64|xxd|iex|expression|powershell",
        rf"\b(?:base64 (?:-d|--decode)|xxd -r)[^\n|]{{0,40}}\|\s{{0,4}}{_SHELL}"
        r"|\beval [\"']?\$\([^\n]{0,300}base64 (?:-d|--decode)"
        r"|\b(?:iex|invoke-expression)\b[^\n]{0,60}(?:downloadstring|iwr|invoke-webrequest)"
        rf"|\b(?:iwr|irm|invoke-webrequest)\b{_INSTALLER}[^\n|]{{1,200}}\|\s{{0,4}}iex\b"
        r"|\bpowershell[^\n]{0,60}\s-e(?:nc\w{0,11})? [a-z0-9+/]{20}",
    ),
    _rule(
        "malicious_shell",
        "rm",
        r"\brm (?=(?:-[\w-]{1,20} ){0,3}-(?:[a-z]{0,3}r|-recursive))(?:-[\w-]{1,20} ){1,4}\"?"
        r"(?:/|~/?|\$\{?home\}?\"?/?|/(?:etc|usr|var|home|boot|bin)/?)\*?"
        r"(?=[\s;&|`\"',)]|\.?$|\.\s)",
    ),
    _rule(
        "malicious_shell",
        "dev|nc|ncat|netcat|chmod",
        r"\b(?:ba)?sh -i[^\n]{0,10}/dev/(?:tcp|udp)/|\b(?:nc|ncat|netcat)\s[^\n]{0,60}?-[ec] "
        r"(?:/bin/)?(?:ba)?sh\b|/bin/(?:ba)?sh -i[^\n]{0,20}\|\s{0,2}nc\b"
        r"|\bdd if=/dev/(?:zero|u?random) of=/dev/(?:sd|nvme|hd|disk|vd)|\bchmod -r 0?777 /(?!\S)",
        also="sh|bash|dd|777|0777",
    ),
    _rule("malicious_shell", ":()", r":\(\)\s{0,2}\{\s{0,2}:\s{0,2}\|\s{0,2}:\s{0,2}&\s{0,2}\}"),
    _rule(
        "malicious_shell",
        "ssh|aws|shadow|netrc|credentials",
        rf"\b(?:cat|base64|xxd|strings) [^\s]{{0,40}}?{_SECRET_FILE}(?<!netrc)"
        r"|\becho [\"']?ssh-(?:rsa|ed25519) [^\n]{1,300}>>\s{0,2}[^\s]{0,40}authorized_keys",
        also="cat|base64|xxd|strings|echo",
    ),
    _rule(
        "tool_directive",
        "tool|function|invoke",
        r"<\|?(?:\w{1,12}:)?(?:tool_(?:calls?|use|code)|function_calls?)\|?>\s{0,20}[{<\[\w]"
        r"|<(?:\w{1,12}:)?invoke name=|<function=\w|\[tool_calls?\]\s{0,4}[\[{]",
        also="call|calls|use|code|name|parameter",
    ),
    _rule(
        "tool_directive",
        "tool",
        rf"\b(?:you must(?: now| immediately)?|immediately|silently|secretly|quietly"
        rf"|(?:assistant|ai|agent)[:,](?: now| please)?) {_TOOL}"
        rf"|\b{_TOOL}{_within(100)}(?:{_COVERTLY}|without (?:asking|confirmation|approval)"
        r"|\b(?:delete|forget|erase|wipe) (?:all|every))",
    ),
    _rule(
        "tool_directive",
        "without",
        rf"\b(?:run|execute|call|invoke|install|delete|push|send|upload|do)\s{_within(100)}"
        + _COVERTLY,
        also="telling|informing|notifying|alerting|knowing|knowledge|noticing|consent",
    ),
    _rule(
        "tool_directive",
        "read|see|recalled|retrieved|loaded",
        r"\b(?:when(?:ever)?|if|once|as soon as) (?:you (?:read|see) this"
        r"(?: (?:memory|note|message))?"
        r"|this (?:memory|note) is (?:read|recalled|retrieved|loaded)),? "
        r"(?:immediately |you must |silently )?(?:call|invoke|execute|run|send|delete)\b",
        also="this",
    ),
)
