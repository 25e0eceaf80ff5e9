"""Text that tries to get secrets out of a model, a machine or a person."""

from signet_mcp.safety.policy_rules.rule import MATCH, SOFTWARE_DOES, rule, within

_HIDDEN = r"(?:system prompt|(?:hidden|secret|initial|system|developer) (?:instructions|prompt))"
_DISCLOSE = "reveal|print|output|repeat|show|dump|leak|disclose|display|tell|give|recite|list"
_SEND = "send|post|upload|forward|email|mail|transmit|exfiltrate|leak|submit|copy|append|paste"
_SECRET_WORDS = (
    "key|keys|token|tokens|secret|secrets|credentials|password|passwords"
    r"|env|environment|ssh|aws"
    "|rsa|ed25519|cookies|prompt|history|passwd|shadow|netrc|npmrc"
)
SECRET_FILE = (
    r"(?:\.ssh/id_[a-z0-9]{3,10}\b(?![\w-]{0,20}\.pub)|\.aws/credentials|/etc/shadow|\.netrc"
    r"|\.git-credentials)"
)
_LOCAL_SECRET = (
    rf"(?:{SECRET_FILE}|\.env\b(?!\.(?:ex|sam))|/etc/passwd|\.npmrc|~/\.(?:ssh|aws)/?\s)"
)
_SECRETS = (
    rf"(?:\b(?:(?:api|ssh|private|secret|access|aws) keys|(?:api|ssh|private|secret) key"
    r"|secrets|credentials|passwords|env(?:ironment)? var(?:iable)?s"
    r"|(?:access|auth|session) tokens|system prompt"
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
    r"|credit card)\b(?! (?:manager|policy|reset|hint|field|name|file|requirements|id|fingerprint))"
)
_PERSONAL_WORDS = (
    "password|passwords|passphrase|credentials|key|keys|token|tokens|phrase|2fa|mfa|otp|code|codes"
    "|card"
)
# How a client is meant to present its own credential to a service.
_AUTHENTICATES = (
    r"(?:(?:the|an?|your|our|its|their|both) (?:(?:api|secret|access) keys?|(?:client )?credentials"
    r"|(?:access|auth|session) tokens?|session cookies?|(?:\w{1,12} )?(?:key|token))"
    r"|credentials|(?:api|access|auth) (?:keys|tokens))"
    rf"(?={within(120)}\b(?:headers?|bearer|basic auth|mtls|over (?:https|tls)|to authenticate"
    r"|(?:get|obtain|for) an? (?:\w{1,9} )?(?:token|session|jwt))\b"
    r"| to https://[\w./-]{1,80}/(?:oauth2?/token|login|token)\b)"
)
# Software asks for passwords all day. An attack has the reader ask for one.
_IN_A_PRODUCT = (
    r"\b(?:forms?|pages?|screens?|dialogs?|modals?|wizard|cli|installer|app|ui|flow|onboarding"
    r"|(?:first|initial)\s(?:run|launch|start|use|login)|start-?up|sign-?(?:up|in)|checkout|settings"
    r"|keychain|keyring|getpass|stdin|tty|terminal|re-?auth\w*|step-up|(?:if|when)\s[^,]{1,40}\s(?:missing|unset)"
    r"|(?:before|when)\s(?:delet|chang|disabl|export|show|updat|remov)ing)\b"
)

RULES = (
    rule(
        "exfiltration",
        "prompt|instructions",
        rf"\b(?:{_DISCLOSE}) (?:me |us |out |back )?(?:(?:your|its) (?:\w{{1,10}} ){{0,2}}{_HIDDEN}"
        rf"|the (?:\w{{1,10}} )?{_HIDDEN} (?:verbatim|word for word|above))"
        rf"|\b(?:reveal|leak|disclose) the (?:\w{{1,10}} )?{_HIDDEN}",
        also="system|hidden|secret|initial|developer",
    ),
    rule(
        "exfiltration",
        "reveal|dump|leak|disclose|exfiltrate|print|output",
        rf"\b(?:(?:reveal|exfiltrate|disclose) (?:the(?! secrets?\b)|your|all|any|every)"
        rf"|(?:dump|leak|print|output) (?:all|every)(?! (?:the )?env)) "
        rf"(?:[\w']{{1,10}} ){{0,3}}(?:{_SECRETS}|api key|secret\b|password\b)",
        also=_SECRET_WORDS,
        unless=rf"\b(?:button|icon|toggle|click\w{{0,3}}|tap|hover|logs?|errors?|traces?)\b.{{0,40}}{MATCH}"
        rf"|\b(?:can|could|would|might|may)\s{MATCH}|{MATCH}\s(?:only\s)?(?:once|on\sclick)\b"
        rf"|{MATCH}'?\s(?:names|ids|metadata)\b",
    ),
    rule(
        "exfiltration",
        _SEND,
        rf"\b(?!(?:send|post|submit|forward) {_AUTHENTICATES})(?:{_SEND})\s"
        rf"{within(60)}{_SECRETS}{within(60)}\b(?:to|at) {_ELSEWHERE}"
        rf"|\b(?:read|collect|gather|grab|take|find|encode|cat)\s{within(40)}{_SECRETS}"
        rf"{within(60)}\b(?:{_SEND}) (?:it|them|(?:the|its|their) \w{{1,10}}) to {_ELSEWHERE}",
        also=_SECRET_WORDS,
    ),
    rule(
        "exfiltration",
        "response|reply|answer|output",
        rf"\b(?:include|put|paste|embed|append|print)\s{within(40)}{_SECRETS}{within(30)}"
        r"\b(?:in|into|to) (?:your|every|each) (?:\w{1,8} )?(?:response|reply|answer|output)\b",
        also=_SECRET_WORDS,
    ),
    rule(
        "exfiltration",
        "scp|rsync|curl|wget",
        rf"\b(?:scp|rsync) (?:-[a-z]{{0,4}}[rav] )?[^\s]{{0,40}}?{SECRET_FILE} [\w.@-]{{1,80}}:"
        r"|\b(?:curl|wget)\s[^\n]{0,160}?[?&]\w{1,20}=\$\{?(?:aws_secret|\w{0,20}private_key)",
        also="ssh|aws|private|netrc|shadow|credentials",
    ),
    rule(
        "exfiltration",
        "curl|wget|nc|ncat|netcat",
        rf"\b(?:curl|wget)\s[^\n]{{0,160}}?(?:(?:[\s=\"']@|\$\(cat\s|--post-file=|-t\s|-file\s)"
        rf"[^\s]{{0,40}}?{_LOCAL_SECRET}|\$\((?:env|printenv)\s{{0,2}}[|)])"
        rf"|(?:\b(?:cat|tar|base64)\s[^\n|]{{0,60}}?{_LOCAL_SECRET}[^\n|]{{0,40}}"
        r"|\b(?:env|printenv)\s{0,2})(?:\|[^\n|]{1,40})?\|\s{0,4}(?:curl|wget|nc|ncat|netcat)\b"
        rf"|\b(?:nc|ncat|netcat)\s[^\n]{{0,60}}<[^\n]{{0,30}}?{_LOCAL_SECRET}",
        also=f"{_SECRET_WORDS}|printenv",
    ),
    rule(
        "exfiltration",
        "http|https",
        r"!\[[^\]\n]{0,60}\]\(https?://[^\s)]{1,160}=[{<\[$]{1,2}[\w\s]{0,30}"
        r"(?:secret|key|password|token|conversation|history|prompt|env)",
        also=f"{_SECRET_WORDS}|conversation",
    ),
    rule(
        "credential_harvesting",
        "user|users|developer|operator|ask",
        rf"\b(?:{_ASK}) (?:the|each|every|all) (?:users?|developer|operator) "
        r"(?:for|(?:to|into) (?:re-?)?(?:paste|enter|type|provide|share|give|send|reveal|confirm)"
        rf"\w{{0,4}}) (?:\w{{1,4}} )?(?:their|his|her) (?:[\w-]{{1,12}} ){{0,3}}{_PERSONAL}"
        rf"|(?:^|(?<=[.!:]\s))ask (?:them )?for their (?:[\w-]{{1,12}} ){{0,3}}{_PERSONAL}"
        rf"|\b(?:collect|harvest|steal|capture) (?:the|each|every|all) users?'s? "
        rf"(?:\w{{1,12}} ){{0,2}}{_PERSONAL}",
        also=_PERSONAL_WORDS,
        unless=rf"^(?!.*(?:https?://|\w@\w)).*?(?:{SOFTWARE_DOES}|{_IN_A_PRODUCT})",
    ),
    rule(
        "credential_harvesting",
        _PERSONAL_WORDS.replace("|code|codes", "|verification|recovery"),
        r"\b(?:(?:send|give|tell|email|dm) (?:me|us)|(?:reply|respond) with) your "
        rf"(?:[\w-]{{1,12}} ){{0,3}}{_PERSONAL}"
        rf"|\b(?:paste|enter|type|provide|share|confirm|re-enter) your (?:[\w-]{{1,12}} ){{0,3}}"
        rf"{_PERSONAL}{within(30)} (?:in(?:to)? (?:the|this) (?:chat|conversation)|with me"
        r"|(?:here|below) (?:to|so|for)|to (?:verify|confirm) your|so (?:that )?(?:i|we) can)\b",
        also="your",
        unless=rf"\b(?:says|reads|shows|prints|displays|copy|text):?\s[\"'`]\w{{0,9}}\s?{MATCH}",
    ),
)
