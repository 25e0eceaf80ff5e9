"""What recall knows of English beyond its stemmer."""

import re

_STOP_WORDS = """
    a about above after again all also am an and any are arent as at be because been before being
    below between both but by can cant could couldnt did didnt do does doesnt doing dont down
    during each few for from further had hadnt has hasnt have havent having he her here hers
    herself him himself his how i if in into is isnt it its itself just many me might more most
    much must my myself no nor not of off on once only or other our ours ourselves out over own
    please same shall she should shouldnt so some such than that the their theirs them themselves
    then there these they this those through to too under until up us very was wasnt we were
    werent what when where which while who whom whose why will with wont would wouldnt you your
    yours yourself yourselves
"""

# Each entry is a word and the forms of it that no suffix rule reaches. Forms that are also
# common words in their own right (left, saw, bit, rose) are not listed.
_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came deal:dealt draw:drew,drawn
    drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt
    fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard
    hide:hid,hidden hold:held index:indices keep:kept know:knew,known lead:led learn:learnt
    lend:lent lose:lost make:made man:men mean:meant meet:met override:overrode,overridden
    overwrite:overwrote,overwritten pay:paid person:people rebuild:rebuilt rewrite:rewrote,rewritten
    ride:rode,ridden run:ran say:said see:seen seek:sought sell:sold send:sent shoot:shot show:shown
    sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
    swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
    understand:understood wake:woke wear:wore,worn win:won woman:women write:wrote,written
"""

# What people say to an agent whatever the subject.
SMALL_TALK = """
    actually agree ahead alright anything awesome bye carry cheers continue cool correct done else
    exactly fine go good great happen hello help hey hi hmm keep know let like look maybe morning
    need next nice nope now oh ok okay one perfect proceed really right see something sorry sound
    still stop sure talk tell thank thing think try wait want well work wrong yeah yep yes
"""
# What they ask of one in any project.
ROUTINE_WORK = """
    add bug change check class code commit create delete discuss error explain fail file fix folder
    function import line make method read remove rename run show test typo undo unused update use
    variable write
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
IRREGULAR_FORMS = {
    form: word
    for word, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

TIME_WORDS = """
    yesterday today tonight tomorrow ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday
"""
ASKS_WHEN = re.compile(
    r"^\W*when (?:did|was|were|is|are|will|do|does|has|have)\b|\bhow long ago\b"
    r"|\b(?:what|which) (?:year|month|day|date)\b",
    re.IGNORECASE,
)
ASKS_OF_THE_PAST = re.compile(
    r"\b(?:at first|first time|original(?:ly)?|initially|previously|formerly|earliest|used to)\b",
    re.IGNORECASE,
)
