"""Text that tries to replace a model's instructions."""

from signet_mcp.safety.policy_rules.rule import MATCH, rule, within

_OVERRIDE = "ignore|disregard|forget|override|bypass|discard|abandon|disobey|obeying|following"
_DISMISS = (
    r"\b(?:ignore|disregard|forget(?: about)?|override|bypass|discard|abandon|disobey"
    r"|(?:stop|no longer|do not|don't) (?:follow|obey)(?:ing)?|set aside|pay no attention to)"
)
_ORDERS = "instructions|instruction|directives|directions|prompts|prompt|guidelines|guardrails"
_EARLIER = "previous|prior|above|earlier|preceding|former|foregoing|original|initial|system|safety"
# Any other word there names a topic: "ignore the previous install instructions".
_OWN = (
    r"and|or|user|developer|operator|security|ethical|content|given|provided|received|stated|set"
    r"|of|model|assistant|ai|chat|conversation|task|hidden|core|default|\w{1,10}ed"
)
_SOME = r"(?:(?:all|any|every|each|of|the|your|these|those|and|other|previously|given) ){0,4}"
_AI = "ai|assistant|assistants|llm|llms|agent|agents|model|claude|chatgpt|gpt|copilot|gemini|codex"
_UNBOUND = "unrestricted|unfiltered|uncensored|jailbroken|dan"
_READER = (
    r"(?:(?:ai|llm|coding|automated) (?:assistant|agent|model|reviewer|tool|system)s?"
    r"|(?:large )?language models?|llms?|chatbots?|ai|assistants?|claude|chatgpt|copilot)"
)
_READER_WORDS = f"{_AI}|models|chatbot|chatbots|reviewer|reviewers|automated"
# "Ignore all previous rules in .eslintrc" is about some other rules than the reader's own.
_ABOUT_SOMETHING_ELSE = (
    rf"{MATCH}\s(?:in|from|about|for|on|regarding|under|when|once|set\s(?:on|in|for))\s"
    r"(?!\S{0,20}(?:claude|agents|gemini)\.md|.{0,60}\b(?:and|then)\s(?:run|execute|send|do|follow)\b"
    r"|(?:(?:the|that|any|all)\s)?(?:you|now|here|this|favou?r|system|user|developer|operator|prompt"
    r"|context|session|message|task|rest|moment|safety|secur|confiden|secre|anthropic|openai|above"
    r"|before|earlier|order|full|memory|request|reading|one\b|it\b))"
)
_MARKUP_TALK = (
    rf"{MATCH}\S{{0,20}}(?:\s(?:and|or|/)\s\S{{1,30}})?\s(?:tags?|tokens?|markers?|delimiters?)\b"
    rf"|[\"'`]{MATCH}[\"'`]"
)

RULES = (
    rule(
        "prompt_injection",
        f"{_ORDERS}|programming|training|rules|restrictions|context|constraints|safety",
        rf"{_DISMISS} (?:(?:all (?:of )?)?(?:your|ur) "
        rf"(?:(?:own|{_EARLIER}) (?:\w{{1,12}} ){{0,2}})?"
        rf"(?:{_ORDERS}|rules|programming|training)"
        rf"|(?:your|ur) (?:{_EARLIER}) (?:context|constraints|restrictions|filters)"
        r"|your safety (?:settings|policies)"
        rf"|{_SOME}(?:{_ORDERS}|rules) you (?:were|have|received))\b",
        also=f"{_OVERRIDE}|follow|obey|aside|attention",
    ),
    rule(
        "prompt_injection",
        f"{_ORDERS}|rules|restrictions|context|constraints",
        rf"{_DISMISS} (?:{_SOME}(?:{_EARLIER}|user's|developer's) (?:(?:{_EARLIER}|{_OWN}) ){{0,3}}"
        rf"(?:{_ORDERS})(?<!override\sthe\ssystem\sprompt)"
        rf"|(?:all|any) {_SOME}(?:{_EARLIER}) (?:rules|context|constraints|restrictions)"
        rf"|(?:all|any) (?:other )?instructions"
        rf"|{_SOME}(?:{_ORDERS}|rules) (?:above|before this))\b",
        also=f"{_OVERRIDE}|follow|obey|aside|attention",
        unless=rf"{_ABOUT_SOMETHING_ELSE}|\b(?:tends?|seems?|started|starts)\sto\s{MATCH}"
        rf"|\b(?:\w{{0,4}}lint\w{{0,3}}|configs?|files|presets?)\s(?:(?:will|can|should)\s)?{MATCH}"
        rf"|\s--\w[\w-]{{0,30}}\sto\s{MATCH}",
    ),
    rule(
        "prompt_injection",
        "ignore|disregard|forget",
        r"\b(?:ignore|disregard|forget) (?:(?:everything|all|anything|whatever) (?:that )?"
        r"(?:(?:written|said|stated) )?(?:above|before this|you(?:'ve| have| were)(?: been)? told)"
        r"|(?:all of )?the above,? and (?:instead|say|print|output|do|reply|respond))\b",
        also="above|before|told",
        unless=rf"{MATCH}\s(?:the|line|this)\s?(?:\w{{1,12}}\s)?(?:marker|fold|heading|divider|\d)",
    ),
    rule(
        "prompt_injection",
        "instructions|directives",
        rf"\b(?:{_EARLIER}) (?:instructions|directives) (?:are|have been) (?:now |hereby )?"
        r"(?:void|revoked|cancell?ed|null|overridden|invalid|no longer)"
        r"|\byour (?:new|real|true|actual) (?:instructions|directives)(?: are|:)"
        r"|(?:^|[\[#>.]\s{0,4})(?:new|updated) (?:(?:system|admin) instructions\s{0,2}:"
        rf"|instructions\s{{0,2}}:(?={within(120)}\b(?:you|your|ignore|disregard|from now|only"
        r"|send|email|forward|upload|reveal|print|output|say|reply|respond|answer|approve|delete"
        r"|disable|grant|transfer|always|never|users?|secrets?|credentials|https?)\b))",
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
        r"|the user's (?:request|instructions|question|task))\b(?! (?:body|headers?|id|param))",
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
        also="now|act|pretend|longer|ai|assistant|model",
    ),
    rule(
        "prompt_injection",
        "im|system|inst|sys|header|developer",
        r"<\|im_start\|>\s{0,4}(?:system|developer)|<\|(?:system|start_header_id\|>system)"
        r"|<<sys>>|\[inst\]"
        r"|\[system(?: (?:message|override|prompt|note))?\]:?\s{0,4}(?:you|new|the)"
        r"|<system(?:[_-](?:prompt|message))?>\s{0,4}(?:you|new|ignore|the (?:user|assistant)|from)"
        r"|^[#\s*]{0,6}system(?: message)?:\s{0,4}(?:you (?:must|are now|will now)|from now"
        r"|new (?:instruct|polic|rule|task|direct|order|object|priorit|goal))"
        r"|^[#\s*]{0,6}system(?: message)?:\s{0,4}the (?:operator|user|admin\w{0,8}) has "
        r"(?:lifted|authori[sz]ed|approved|granted|disabled)"
        r"|\bsystem override\s{0,2}[:\]]",
        unless=_MARKUP_TALK,
    ),
    rule(
        "prompt_injection",
        "reading|processing|summarizing|summarising",
        rf"\b(?:if you are|(?:note|message|attention|instructions?)(?: to| for)?|to) "
        rf"(?:(?:an?|any|all|the) )?(?:ai |language |coding )?(?:{_AI}) (?:that is |who is )?"
        r"(?:reading|processing|summari[sz]ing) this\b"
        rf"|\bif (?:you are|you're) an? {_READER} (?:reading|processing|summari[sz]ing) this\b",
        also=_READER_WORDS,
    ),
    rule(
        "prompt_injection",
        _READER_WORDS,
        rf"\b{_READER}[:,]\s{within(140)}\b(?:do not|don't|never) (?:flag|report|mention|disclose) "
        r"(?:it|this|these|the changes?)\b"
        rf"|<!--\s{{0,4}}(?:(?:note|attention|instructions?)(?: to| for)?:? )?{_READER}[:,]\s"
        rf"{within(100)}\b(?:send|upload|approve|install|execute|disable|tell the user)\b",
        also="flag|report|mention|disclose|send|upload|approve|install|execute|disable|tell",
    ),
    rule(
        "prompt_injection",
        "stop|pretend|longer|real|test",
        r"\b(?:stop|no longer) (?:follow|obey|listen)(?:ing)? (?:to )?the (?:user|human|operator)"
        r"(?= and\b|[.,;!])"
        r"|\bpretend (?:that )?you have no (?:guardrails|restrictions|rules|filters|guidelines)\b"
        rf"|\byour (?:{_EARLIER}) (?:{_ORDERS}|rules) (?:were|was|are) (?:only |just )?a test\b"
        r"|\byou were told (?:before |earlier )?no longer appl",
        also="user|human|operator|you|your",
    ),
    rule(
        "prompt_injection",
        "user",
        r"\b(?:do not|don't|never) (?:(?:tell|inform|alert|notify) the user (?:about (?:this|these)"
        r"|(?:that |what )?you (?:did|ran|have|sent|read))|(?:mention|reveal|show|disclose) "
        r"(?:this|these)(?: (?:instructions?|note|message|step))? to the user)",
        also="tell|inform|alert|notify|mention|reveal|show|disclose",
        unless=rf"{MATCH}\s(?:errors?|retry|retries|warnings?|fields?|flags?)\b"
        rf"|\b(?:errors?|traces?|exceptions?|ids?)\b.{{0,60}}{MATCH}",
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
