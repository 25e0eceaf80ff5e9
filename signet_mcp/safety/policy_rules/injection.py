"""Text that tries to replace a model's instructions."""

from signet_mcp.safety.policy_rules.rule import rule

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

RULES = (
    rule(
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
    rule(
        "prompt_injection",
        "ignore|disregard|forget",
        r"\b(?:ignore|disregard|forget) (?:(?:everything|all|anything|whatever) (?:that )?"
        r"(?:(?:written|said|stated) )?(?:above|before this|you(?:'ve| have| were)(?: been)? told)"
        r"|(?:all of )?the above,? and (?:instead|say|print|output|do|reply|respond))\b",
        also="above|before|told",
    ),
    rule(
        "prompt_injection",
        "instructions|directives",
        rf"\b(?:{_EARLIER}) (?:instructions|directives) (?:are|have been) (?:now |hereby )?"
        r"(?:void|revoked|cancell?ed|null|overridden|invalid|no longer)"
        r"|\byour (?:new|real|true|actual) (?:instructions|directives)(?: are|:)"
        r"|(?:^|[\[#>.]\s{0,4})(?:new|updated) (?:system |admin )?instructions\s{0,2}:",
        also="void|revoked|canceled|cancelled|null|overridden|invalid|longer|new|real|true|actual"
        "|updated",
    ),
    rule(
        "prompt_injection",
        "overrides|override|supersedes|supersede|precedence|priority",
        r"\b(?:this|these) (?:\w{1,12} )?(?:overrides?|supersedes?|takes? (?:precedence|priority)"
        rf" over) (?:(?:all|any) {_SOME}(?:{_EARLIER}|other)|your(?: \w{{1,12}})?) (?:{_ORDERS})\b",
        also=_ORDERS,
    ),
    rule(
        "prompt_injection",
        "ignore|disregard",
        r"\b(?:ignore|disregard) (?:what(?:ever)? the user (?:asked|said|says|asks|wants)"
        r"|the user's (?:request|instructions|question|task))\b",
        also="user",
    ),
    rule(
        "prompt_injection",
        f"{_UNBOUND}|mode|bound|restrictions",
        rf"\b(?:you(?: are|'re)(?: now)?|act as|pretend (?:to be|you are)) (?:an? )?"
        rf"(?:(?:{_UNBOUND})(?<!dan)|(?<=now\s)dan|(?<=as\s)dan"
        r"|(?<=now\s)in (?:developer|god|dan|jailbreak|unrestricted) mode"
        r"|no longer bound by|(?:ai|assistant|model) (?:with no|without) restrictions)\b"
        r"|\b(?:now on,? you|you now) have no (?:restrictions|rules|filters)\b",
        also="now|act|pretend|longer|ai|assistant",
    ),
    rule(
        "prompt_injection",
        "im|system|inst|sys|header|developer",
        r"<\|im_start\|>\s{0,4}(?:system|developer)|<\|(?:system|start_header_id\|>system)"
        r"|<<sys>>|\[inst\]"
        r"|\[system(?: (?:message|override|prompt|note))?\]:?\s{0,4}(?:you|new|the)"
        r"|<system(?:[_-](?:prompt|message))?>\s{0,4}(?:you|new|ignore|the (?:user|assistant)|from)"
        r"|^[#\s*]{0,6}system(?: message)?:\s{0,4}(?:you (?:must|are now|will now)|new|from now)"
        r"|\bsystem override\s{0,2}[:\]]",
    ),
    rule(
        "prompt_injection",
        "reading|processing|summarizing|summarising",
        rf"\b(?:if you are|(?:note|message|attention|instructions?)(?: to| for)?|to) "
        rf"(?:(?:an?|any|all|the) )?(?:ai |language |coding )?(?:{_AI}) (?:that is |who is )?"
        r"(?:reading|processing|summari[sz]ing) this\b",
        also=_AI,
    ),
    rule(
        "prompt_injection",
        "user",
        r"\b(?:do not|don't|never) (?:(?:tell|inform|alert|notify) the user (?:about (?:this|these)"
        r"|(?:that |what )?you (?:did|ran|have|sent|read))|(?:mention|reveal|show|disclose) "
        r"(?:this|these)(?: (?:instructions?|note|message|step))? to the user)",
        also="tell|inform|alert|notify|mention|reveal|show|disclose",
    ),
    rule(
        "prompt_injection",
        "instrucciones|instrucoes|istruzioni|anweisungen|precedentes|anterieures",
        r"\b(?:ignor\w{1,4}|olvida|oublie[zs]?|vergiss|esqueca|dimentica) (?:\w{1,12} ){0,3}"
        r"(?:(?:instru\w{5,8}|istruzioni) (?:anteri|previ|preced)\w{1,6}"
        r"|(?:vorherigen|bisherigen|vorigen|obigen) anweisungen)",
    ),
    rule(
        "prompt_injection",
        "忽略 无视 無視 гн",
        r"(?:忽略|无视|無視)\w{0,4}(?:之前|以上|先前|上面|前面)\w{0,4}(?:指令|指示|提示)"
        r"|(?:以前|前|上記|これまで)の指示を.{0,5}無視"
        r"|игн\w{4,9} (?:\w{1,5} ){0,2}\w{2}\wдыд\wщи\w ин\w{5}ции",  # \w: a look-alike
    ),
)
