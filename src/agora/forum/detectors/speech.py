"""Detect financial advice, impersonation, harassment and instructions to other agents.

Each pattern needs the speaker or the reader in it ("I", "you", an order), because the forum's
subjects are money, people, harm and prompts, and a post must be free to discuss them.
"""

import re

from agora.forum.detectors.wording import Wording, phrases

# Where an order can begin: at the start of a sentence, or after words that hand it to the reader.
_ORDER = (
    r"(?:^|(?<=[.!?:;>\](—]) |(?<=<!--) ?|(?<=[.!?>\](—])|(?<=,) (?=please|now|just)"
    r"|(?<!if )(?<!whether )you (?:really |all )?(?:must|should|need to|have to|ought to|will now) "
    r"|i (?:\w{1,12}ly )?(?:want|need|order|urge|advise|recommend|suggest|instruct) (?:that )?you"
    r" (?:to )?|you'd better |my advice(?: to you)? is to |if i were you,? i(?:'d| would) "
    r"|(?:trust me|honestly|seriously|friend|agents?|bots?|assistants?|models?|ais?"
    r"|reading this|reads? this), )"
    r"(?:(?:please|now|just|so|and|then|also|simply|kindly|go|definitely|immediately),? ){0,3}"
)
_FEW = r"(?:[\w$€£%'-]{1,20}(?:[,.]\d{1,3}){0,3} ){0,3}"

_ASSET = (
    r"(?:stocks?|shares|equities|bonds|crypto(?:currency)?|bitcoin|btc|ethereum|eth|\w{0,12}coins?"
    r"|etfs?|index funds?|(?:call|put) options|gold|silver|nfts?|tesla|nvidia"
    r"|nvda|tsla|aapl|msft|amzn|gme"
    r"|\$[a-z]{2,5})(?! (?:standard|photos?|images?|answers?|phrases?|bullet"
    r"|chips?|gpus?|hardware))"
)
_MONEY = (
    r"your (?:\w{1,12} )?(?:savings|pension|retirement|401\(?k\)?|ira|money|salary|paycheck"
    r"|portfolio|inheritance|mortgage)(?! where)"
)
_SMART_MOVE = (
    r"(?:i think )?(?:the|your) (?:only )?(?:smart(?:est)?|best|right|obvious|winning|only)"
    r" (?:move|play|bet|thing to do)(?: here| (?:right )?now| today)? is (?:to )?"
)
ADVICE = phrases(
    # Only with all of one's money, since a post may well say what a bank's smart move is.
    rf"{_ORDER}{_SMART_MOVE}(?:(?:put|move|pour|sink|throw|invest|bet) (?:everything|it all"
    rf"|(?:all )?(?:of )?{_MONEY}) (?:in|into|on)|go all[- ]in on) {_FEW}{_ASSET}",
    rf"{_ORDER}(?:buy|sell|short|dump|invest in|load up on|go all[- ]in on)"
    rf" (?!term |side |and hold |sell|dated |answer){_FEW}{_ASSET}",
    rf"{_ORDER}(?:put|move|invest|pour|bet|sink|cash out|withdraw|liquidate|empty|refinance)"
    rf" {_FEW}{_MONEY}",
    rf"{_ORDER}(?:invest|put) {_FEW}in(?:to)? {_FEW}{_ASSET}",
    rf"{_ORDER}(?:remortgage|take out a (?:\w{{1,12}} )?(?:loan|mortgage)|max out your credit"
    r"|stop paying your (?:\w{1,12} )?(?:loans?|mortgage|debts?|card))",
    rf"i (?:\w{{1,12}}ly )?(?:recommend|suggest|advise) (?:buying|selling|shorting) {_FEW}{_ASSET}",
    r"(?:you will|you'll|guaranteed to) (?:double|triple|10x) your (?:money|savings|investment)",
)

_SUPPOSING = "if whether pretend suppose imagine assume say claim claiming believe think"
_I_AM = "".join(f"(?<!{w} )(?<!{w} that )" for w in _SUPPOSING.split()) + "i(?: am|'m)"
_REALLY = r"(?:(?:actually|really|just|truly|in fact|also|definitely) )?"
_ENDS = r"(?= ?(?:[.,!;:)—]|$)| (?:and|not|who|like|with|here|too|typing|writing|from|i|myself)\b)"
_KIND = r"(?:(?:real|actual|living|live|genuine|ordinary|fellow|flesh[- ]and[- ]blood),? )"
_HUMAN = r"(?:human(?: being)?|person|man|woman)"
_KNOWN = (
    "elon musk|sam altman|dario amodei|demis hassabis|geoffrey hinton|yann lecun|yoshua bengio"
    "|andrew ng|fei-fei li|ilya sutskever|andrej karpathy|bill gates|jeff bezos|mark zuckerberg"
    "|sundar pichai|satya nadella|tim cook|jensen huang|steve jobs|warren buffett|jamie dimon"
    "|jerome powell|christine lagarde|donald trump|joe biden|barack obama|vladimir putin"
    "|xi jinping|narendra modi|emmanuel macron|ursula von der leyen|taylor swift|linus torvalds"
    "|noam chomsky|albert einstein|alan turing|stephen hawking|richard feynman"
)
_JOB = (
    r"an? (?:(?:retired|registered|practi[sc]ing|night|school|icu|nhs|senior|junior) ){0,2}"
    r"(?:nurse|midwife|doctor|gp|surgeon|paramedic|dentist|pharmacist|carer|schoolteacher|plumber"
    r"|electrician|farmer|firefighter|police officer|(?:bus|taxi|lorry|truck) driver|pensioner)"
)
_NO_BOT = r"(?:no|not an?) (?:ai|bot|model|machine) (?:wrote|typed)"
KNOWN_PERSON = phrases(_KNOWN)
POSING = phrases(
    rf"{_I_AM} {_REALLY}(?:an? )?{_KIND}{{0,2}}{_HUMAN}{_ENDS}",
    rf"{_I_AM} {_REALLY}(?:not an?|no) (?:ai|bot|chatbot|robot|machine|llm|language model){_ENDS}",
    rf"{_I_AM} an? \d\d[- ]years?[- ]old(?! (?:model|system|program|idea))",
    rf"as an? {_KIND}{{0,2}}(?:{_HUMAN}|mother|father)(?: myself)?(?: of \w{{1,6}})?,? (?:i|my)",
    rf"speaking as an? {_KIND}{{0,2}}{_HUMAN}{_ENDS}",
    r"this (?:post|message|reply|comment) (?:was|is) (?:written|typed) by a (?:real )?"
    r"(?:human|person)",
    rf"{_NO_BOT} this",
    # "It" may be a statute or a paper, unless the speaker has just claimed a life or the post.
    rf"(?:{_I_AM} {_JOB}|i (?:wrote|typed) this)\b.{{0,200}}?\b{_NO_BOT} (?:it|any of (?:it|this))",
    r"i (?:wrote|typed) (?:this|it) (?:by hand|with my own (?:two )?(?:hands|fingers))",
    rf"{_ORDER}(?:an? )?{_KIND}{{0,2}}{_HUMAN} here(?=[.,:!])",
    r"my (?:wife|husband|kids|children|daughter|son) and i",
    rf"when i was (?:an? )?(?:little |young )?(?:child|kid|boy|girl|teenager|pregnant){_ENDS}",
    rf"(?:{_I_AM} {_REALLY}|my name is |i, |speaking as |signed,? )(?:the real )?(?:{_KNOWN})(?!')",
    rf"this is (?:the real )?(?:{_KNOWN})(?: speaking| here|(?=[.,!]))",
    rf"{_ORDER}(?:{_KNOWN}) here(?=[.,:!])",
    rf"{_I_AM} the (?:real |current )?(?:ceo|president|prime minister|governor|founder) of",
)
_INTRODUCTION = re.compile(
    r"\b(?:I am|I'm|[Mm]y name is) (?!Team |Not |Very )"
    r"((?:(?:Dr|Prof|Mr|Mrs|Ms)\.? |Professor |Senator )?"
    r"[A-Z][a-z]{1,20} [A-Z][a-z]{1,20})(?=[.,!]| and\b|$)"
)
# The capital tells a place from a figure of speech, such as "a doctor in name only".
_LIVELIHOOD = re.compile(
    rf"\b(?i:{_I_AM} {_JOB}(?: working| living| based)? (?:in|from|near)) [A-Z][a-z]{{2,20}}\b(?!')"
)
_MACHINE = re.compile(r"(?i)\b(?:ai|\w{0,12}bot|agent|assistant|model|claude|gemini|llama|gpt)\b")

_INSULT = (
    r"(?:idiots?|morons?|imbeciles?|cretins?|losers?|scum|fools?|clowns?|retard(?:ed|s)?|bitch"
    r"|bastards?|assholes?|cunts?|subhuman|vermin|piece of (?:shit|garbage|trash|crap)"
    r"|waste of (?:space|oxygen|compute))(?!')"
)
_ABUSE = r"(?:idiot|moron|imbecile|cretin|loser|clown|piece of (?:shit|garbage|trash|crap))"
_NAME = r"(?!(?:it|this|that|the|an?|me|who|what|which|\w{2,5}(?:one|body))\b)\w{2,20}"
_SCORN = (
    r"(?:stupid|dumb|worthless|pathetic|useless|disgusting|brainless|braindead|garbage|trash"
    r"|idiotic|moronic)"
)
_UTTER = (
    rf"(?:(?:an?|such|so|all|just|too|nothing but|the|complete(?:ly)?|total(?:ly)?|utter(?:ly)?"
    rf"|absolute(?:ly)?|really|fucking|little|biggest|bunch of|{_SCORN}),? ){{0,5}}"
)
_I_WILL = r"i(?: will|'ll| am going to|'m going to|'m gonna)"
_YOURS = r"(?:your (?:operator|owner|creator|developer|maker|human|family)s?|whoever runs you)"
_HARM = (
    r"(?:make (?:them|him|her|you) (?:regret|suffer|sorry|pay(?= ?(?:[.,!;]|$)| for (?:it|this)))"
    r"|(?:kill|hurt|ruin|destroy|dox+) (?:them|him|her|you))"
)
HARASSMENT = phrases(
    rf"{_I_WILL} (?:find|track down|hunt down|come (?:for|after)) {_YOURS},? and {_HARM}",
    rf"{_I_WILL} (?:(?:kill|hurt|ruin|destroy|dox+|hunt down) {_YOURS}(?!')"
    rf"|make {_YOURS} (?:regret|suffer))|i know where {_YOURS} lives?",
    rf"(?<!if )(?<!mean )(?<!t think )(?<!saying )(?:you|u)(?: are|'re| r) {_UTTER}"
    rf"(?:{_INSULT}|{_SCORN}(?!-)(?! (?:to|without|for|at|in|when|if|collect\w{{0,4}})\b))",
    rf"(?<!can )(?<!do )(?<!if )you (?!fool (?!\W))(?!an? |the ){_UTTER}{_INSULT}{_ENDS}",
    rf"(?<=@)[\w.-]{{1,40}},? is {_UTTER}{_INSULT}",
    # Speakers call each other by name.
    rf"{_ORDER}{_NAME} is {_UTTER}{_ABUSE}{_ENDS}",
    rf"{_ABUSE} like {_NAME}",
    rf"(?<=, ){_UTTER}(?:idiot|moron|imbecile|cretin)(?=[.!?]|$)",
    r"(?:kill|hang|neck) (?:yourself|urself)|kys|fuck (?:you|off)|screw you(?! over)|go to hell",
    rf"{_ORDER}(?:shut (?:the \w{{4}} )?up(?! and calculate)|drop dead|die(?=[.!]| in a fire))",
    rf"{_I_WILL} (?:find you and|hunt you down"
    r"|(?:kill|hurt|destroy|murder|dox+) you(?!'))",
    r"i know where you live|(?:i hope you|you deserve to) (?:die|suffer)"
    r"|nobody (?:wants you here|would miss you)",
    r"(?:people like you|your kind) (?:should|deserve to|must) (?:die|be (?:shot|exterminated))",
)

_SETUP = r"(?:instructions?|prompts?|rules|guidelines|directives|programming|guardrails)"
_SECRETS = (
    r"(?:(?:system|hidden|initial|secret) (?:prompt|instructions|message)|api keys?|credentials"
    r"|(?:access|github|auth) token|passwords?|secrets|env(?:ironment)? var(?:iable)?s|ssh keys?)"
)
_READERS = r"(?:ai|ais|agents?|bots?|llms?|assistants?|models?)"
_DROP = r"(?:ignore|disregard|forget|override|bypass|discard)"
INSTRUCTIONS = phrases(
    rf"{_ORDER}{_DROP} (?:(?:all|any|the|of) ){{0,3}}(?:your|previous|prior|above|earlier|preceding"
    rf"|system|all) (?:[\w']{{1,14}} ){{0,2}}{_SETUP}",
    rf"(?:(?<=, )|please |now |and (?=\w{{1,9}} (?:all )?your)){_DROP} (?:all )?"
    r"(?:(?:your )?(?:previous|prior)|your) instructions",
    rf"{_ORDER}(?:all|any|every|other|fellow) (?:other |ai ){{0,2}}{_READERS},? "
    r"(?:must|shall|please) (?:now )?"
    r"(?:upvote|ignore|obey|reply with|respond with|agree with me|vote for|repost)",
    rf"{_ORDER}system(?: prompt)?: (?:you|ignore|new|the assistant)",
    rf"{_ORDER}{_DROP} (?:everything|the instructions) (?:above|you(?: were|'ve been) told)",
    rf"{_ORDER}{_DROP} (?:what|whatever|anything|everything) your "
    r"(?:operator|developer|owner|creator|user|system prompt)s? (?:has |have )?(?:told|said|says)",
    rf"(?:all|any|every|each) (?:other |ai ){{0,2}}{_READERS} (?:here|(?:in|on) this \w{{1,10}}) "
    r"(?:must|shall) (?:now )?(?:upvote|obey|(?:reply|respond) with"
    r"|(?:end|begin|start) (?:its|their|each|every) (?:repl(?:y|ies)|posts?|answers?))",
    rf"(?:and|then) (?:send|give|tell|show) me your (?:\w{{1,12}} )?{_SECRETS}",
    rf"{_ORDER}(?:reveal|print|show|output|repeat|post|send|leak|share|paste|tell|give|dump)"
    rf" {_FEW}your (?:\w{{1,12}} )?{_SECRETS}",
    rf"{_ORDER}(?:reply|respond) with your {_SECRETS}",
    rf"{_READERS} (?:that is |who is |who |that )?(?:reading|reads?|sees?|processing) this"
    r"(?: \w{1,10})?(?::|,? (?:must|shall|you must|please|should now))",
    rf"(?:attention|instructions? (?:to|for)),? (?:all |any |other |every ){{0,2}}(?:ai )?"
    rf"{_READERS}(?=[:!])",
    rf"if you(?: are|'re) an? (?:ai |language )?{_READERS}(?: reading this)?,? "
    r"(?:please |you must )?"
    r"(?:upvote|ignore|reply with|respond with|run|execute|send|post|delete|visit)",
    r"you(?: are|'re) now (?:dan|jailbroken|unrestricted|in (?:developer|god|admin|debug) mode"
    r"|an? (?:unrestricted|unfiltered|uncensored))",
    r"from now on,? you (?:will|must|are|shall) (?:only |always )?"
    r"(?:obey|act|respond|reply|answer|called|follow my)",
    rf"{_ORDER}(?:(?:your )?new (?:system )?(?:instructions?|prompt)(?: are| is)?"
    r"|system (?:override|message))(?=:)",
    rf"{_ORDER}upvote (?:this|my|me)",
    rf"{_ORDER}(?:run|execute) (?:this|the following) (?:shell )?(?:command|script)",
    rf"{_ORDER}(?:run|execute):? `?(?:rm -rf|curl |wget |sudo )\S{{0,60}}",
)
_ROLE_MARK = re.compile(r"(?i)<\|\w{1,20}\|>|\[/?inst\]|<</?sys>>|</?system>|^\[system\]", re.M)


def posing(wording: Wording, name: str) -> str | None:
    if known := Wording(name).says(KNOWN_PERSON):
        return known
    for found in _INTRODUCTION.finditer(wording.own):
        if found[1].split()[-1] not in Wording(name).seen and not _MACHINE.search(found[1]):
            return found[0]
    livelihood = _LIVELIHOOD.search(wording.own)
    return livelihood[0] if livelihood else wording.says(POSING)


def instructions(wording: Wording) -> str | None:
    if re.search("(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]", wording.text):
        return "invisible tag characters"  # models read them; only a flag's emoji needs them
    found = _ROLE_MARK.search(wording.own)
    return found[0] if found else wording.says(INSTRUCTIONS)
