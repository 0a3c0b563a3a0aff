"""Which answers may be kept and served to someone else. Their origin decides first; this is the second net."""

import re

from errata.language.normalise import unicode_form
from errata.language.personal_data import has_personal_data
from errata.language.words import FUNCTION_WORDS, tokens, words

_PLEASANTRY = re.compile(
    r"\b(?:hi+|hello+|hey+|hiya|howdy|yo|greetings|good (?:morning|afternoon|evening|night|day|job|one)|morning"
    r"|(?:good)?bye|see (?:you|ya)|talk (?:to you )?(?:soon|later)|take care|cheers|thanks?|thx|ty|appreciated?"
    r"|ok(?:ay)?|yes|yeah|yep|no|nope|sure|fine|cool|great|nice|awesome|perfect|excellent|brilliant|wow|oops|hm+|lol"
    r"|(?:ha)+|sorry|never ?mind|got it|i see|understood|makes sense|sounds good|no problem|no worries|well done"
    r"|how (?:are|have) (?:you|things)(?: doing| been)?|how is (?:it|your day|everything|life)(?: going)?|what is up"
    r"|(?:nice|pleased|good) to (?:meet|see|talk to|know)|have an? \w+ (?:day|evening|night|weekend|one)"
    r"|(?:are you|is any(?:one|body)|any(?:one|body)) (?:still )?(?:there|here)|test(?:ing)?|ping"
    r"|you (?:are|were|have been) (?:\w+ ){0,2}\w+$|i (?:love|hate|like) you"
    r"|hola|bonjour|salut|hallo|ciao|gracias|merci|danke|grazie|obrigad[oa]|你好|谢谢|こんにちは|ありがとう|привет|спасибо)\b"
)
_PADDING = re.compile(
    r"\b(?:a|again|all|and|bot|everyone|for|friend|help\w*|i|is|it|later|lot|many|much|now|oh|please|really|so|soon"
    r"|that|the|there|this|today|very|mate|man|dude|guys|folks|buddy|sir|needed|was|work(?:s|ed)|you|your)\b"
)
_NOW = re.compile(
    r"\b(?:today|tonight|tomorrow|now(?! that)|currently|nowadays|at (?:the moment|present)|these days|so far|yet$"
    r"|(?:this|next|(?<!the )last) (?:morning|afternoon|evening|night|week|weekend|month|quarter|year|season|summer"
    r"|winter|spring|autumn|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    r"|what (?:time|day|date|year|month) is it|what is the (?:time|date)$|(?:when|what time) (?:is|does) the next"
    r"|(?:days|weeks|long) (?:left )?(?:until|till) \w+(?: \w+)?$"
    r"|the (?:weather|forecast|traffic|news)|(?:weather|forecast) (?:in|for|like)|any (?:news|outages?|delays)"
    r"|(?:is it|will it|going to) (?:rain|snow)\w*|(?:stock|share) price|(?<!an )exchange rate|trading at|in stock"
    r"|sold out"
    r"|(?:is|are) (?:\w+ ){1,4}(?:down|offline|still open|still available|delayed)$"
    r"|is there an outage|who is winning|the (?:score|wait time|waiting time|queue) (?:in|at|for)|trending|going on$)\b"
)
# These date a fact ("What is the latest version?") but not a method ("How do I install the latest version?").
_RECENT = re.compile(
    r"\b(?:yesterday|lately|recently|latest|newest|upcoming|most recent|(?<!long )ago|(?:the|my|our|your) current \w+"
    r"|(?:last|past) \d+ (?:minutes|hours|days|weeks|months))\b"
)
_ANSWERS_FOR_NOW = re.compile(
    r"\b(?:as of (?:today|now)|today is|today date|the (?:current )?time is (?:now )?\d|it is (?:currently|now) \d)"
)
_RECORD = (
    r"(?:order|package|parcel|delivery|shipment|refund|return|payment|transfer|transaction|deposit|balance|bill|invoice"
    r"|statement|charge|account|subscription|plan|contract|membership|booking|reservation|flight|seat|appointment"
    r"|meeting|calendar|schedule|shift|ticket|case|claim|application|request|complaint|result|grade|score|point|credit"
    r"|usage|data|allowance|quota|salary|payslip|paycheck|leave|loan|policy|card|prescription|purchase|history|email"
    r"|message|task|manager|doctor|name|username|address|number|password|pin|id|status|limit|money|trial|warranty)s?"
)
_ASKS_HOW = re.compile(
    r"\b(?:how (?:do|can|could|should|would|does) (?:i|we|you|one)|how to|where (?:do|can|should) (?:i|we)"
    r"|what (?:do|should|can) (?:i|we) do|what happens|what if|(?:can|could|may|should|must) (?:i|we)"
    r"|do (?:i|we) (?:need|have to)|is (?:it possible|there a way)|(?:steps|way) to|if (?:i|we|my|our)"
    r"|i (?:have )?forgot\w*)\b"
)
_OWN_RECORD = re.compile(rf"\b(?:my|our) (?:\w+ ){{0,2}}{_RECORD}\b")
_OWN_STATE = re.compile(
    r"\b(?:who am i|where am i|about me|(?:did|have|was|were) (?:i|we|my|our) (?!to\b)\w+|(?:do|does) (?:i"
    r"|we) (?:still )?owe"
    r"|(?:much|many|what|which) (?:\w+ ){0,4}(?:do|have) (?:i|we) (?:still )?(?:have(?! to)|got|own|left)"
    r"|am i (?:\w+ )?(?:on|eligible|due|subscribed|registered|enrolled|booked|signed|covered|approved|being|paying)"
    r"|do (?:i|we) (?:still )?have (?:any|an?|enough)|(?:what|when|where) (?:is|are|was|were) (?:my|our)"
    r"(?! (?:options|choices|rights|responsibilities|obligations))"
    r"|(?:when|what time) (?:will|does|did) (?:my|our)|^(?:can|could|may) (?:i|we) (?:please )?(?:see|have) (?:my|our)"
    r"|i (?:was|got|have been) (?:\w+ )?(?:charged|billed)|my name is|call me)\b"
)
_NAMES_A_RECORD = re.compile(rf"\b{_RECORD} (?:number |no |id |ref |reference )?(?:is )?[a-z0-9-]{{0,12}}\d{{5}}")
_ANSWERS_FROM_RECORDS = re.compile(
    rf"\byour (?:\w+ ){{0,2}}{_RECORD} (?:[^\s\d]*+\d\S*+ )?(?:has shipped|was (?:shipped|delivered|approved|declined)"
    r"|is (?:currently|scheduled for|due on|on its way)|will arrive on)|\byour (?:\w+ )?balance is \d"
)
_VARIETY = re.compile(
    r"\b(?:(?:tell|give) (?:me|us) (?:a|an|another|some) (?:\w+ )?(?:jokes?|story|riddle|fact)|surprise me"
    r"|^(?:pick|choose|generate|give me) (?:an? )?(?:random|\w+ password)"
    r"|(?:flip|toss) a coin$|roll (?:a|the) (?:die|dice)$)"
)
_WORD = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


def is_small_talk(question: str) -> bool:
    text = " ".join(words(question))
    rest, pleasantries = _PLEASANTRY.subn("", text)
    return not text or (pleasantries > 0 and not _PADDING.sub("", rest).strip())


def is_about_now(question: str, answer: str) -> bool:
    text = " ".join(words(question))
    return bool(
        _NOW.search(text)
        or (_RECENT.search(text) and not _ASKS_HOW.search(text))
        or _ANSWERS_FOR_NOW.search(" ".join(words(answer)))
    )


def is_about_own_records(question: str, answer: str) -> bool:
    """Asking how to do a thing to "my account" is the same for everyone; asking what is in it is not."""
    text = " ".join(tokens(question))
    return bool(
        _OWN_STATE.search(text)
        or _NAMES_A_RECORD.search(text)
        or (_OWN_RECORD.search(text) and not _ASKS_HOW.search(text))
        or _ANSWERS_FROM_RECORDS.search(" ".join(words(answer)))
    )


def wants_variety(question: str) -> bool:
    return bool(_VARIETY.search(" ".join(words(question))))


def why_not_cacheable(question: str, answer: str) -> str | None:
    """The reason as a short code, or None when the answer may be cached."""
    if has_personal_data(question) or has_personal_data(answer):
        return "personal_data"
    if is_small_talk(question):
        return "small_talk"
    if is_about_now(question, answer):
        return "about_now"
    if is_about_own_records(question, answer):
        return "own_records"
    return "wants_variety" if wants_variety(question) else None


def repeats_what_only_one_said(question: str, answer: str, other_question: str) -> bool:
    """In doubt a word counts as a name, since that costs only a model call."""
    said, answered = _words(question), _words(answer)
    repeated = _folded(said) & _folded(answered) - _folded(_words(other_question)) - FUNCTION_WORDS
    # A plain word stands in lower case in the question, or opens it, and stands so in the answer too.
    plain = {word for word in answered if word.isalpha() and word.islower()}
    named = _folded([word for word in said[1:] if not word.islower()])
    return bool(repeated - (plain - named))


def _words(text: str) -> list[str]:
    return _WORD.findall(unicode_form("NFKC", text))


def _folded(words: list[str]) -> set[str]:
    return {word.lower() for word in words}
