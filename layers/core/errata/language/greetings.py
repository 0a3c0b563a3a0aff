"""Tells a turn that says nothing but hello, thanks or "how can I help"."""

import re

_LONGEST = 200
_WORD = re.compile("[\u3040-\u30ff\u3400-\u9fff]|[^\\s\u3040-\u30ff\u3400-\u9fff.,;:!?¿¡()~。，、！？।،؟-]+")
# A closed vocabulary, so that no name, fact or instruction can pass for a greeting.
_COURTESIES = """
hello hi hey hiya howdy there again everyone welcome back greetings, good morning afternoon evening day, thanks thank
how are you doing, how's it going, i'm i am fine well great, and for asking, nice glad to meet see hear, ok okay
how can could i help assist you with today, what do you need, what would you like to know, what's on your mind
i have a quick question, is anyone here, sure, of course, go ahead, ask away, ask me anything, you're welcome, please
hola buenos días buenas tardes noches gracias, cómo estás, en qué puedo ayudarte ayudarle ayudar hoy
hallo guten abend moin servus willkommen danke, wie geht's, wie kann ich dir ihnen heute helfen weiterhelfen
was womit für sie dich tun, bonjour bonsoir salut bienvenue merci, ça va, comment puis je vous aider t'aider aujourd'hui
ciao salve buongiorno buonasera grazie, come posso aiutarti aiutarla oggi, olá oi boa tarde noite obrigado
obrigada, como posso ajudar hoje, hoi goedemorgen goedemiddag bedankt, hoe waarmee ik je u helpen, hej hei
cześć dzień dobry, w czym mogę pomóc, merhaba selam, size nasıl yardımcı olabilirim
привет здравствуйте добрый день вечер доброе утро спасибо, чем как я могу вам помочь
नमस्ते नमस्कार धन्यवाद, मैं आपकी कैसे क्या मदद सहायता कर सकता सकती हूँ हूं
مرحبا مرحباً أهلا أهلاً السلام عليكم شكرا، كيف يمكنني مساعدتك اليوم
你好 您好 嗨 早上好 谢谢 在吗 请问有什么我可以帮助你的吗 能为您做呢
こんにちは おはようございます こんばんは ありがとう 何かお手伝いできることはありますか
안녕 안녕하세요 감사합니다 무엇을 어떻게 도와드릴까요
"""
_VOCABULARY = frozenset(_WORD.findall(_COURTESIES))
# Each has a word that alone may be a name: "Hi, I'm May".
_SET_PHRASES = re.compile(r"\b(?:may i|happy to|qué tal|guten (?:tag|morgen)|bom dia|kan ik|jak mogę)\b")
_SMILES = re.compile("[👋🙂😊😀😃😄☺🙏👍\ufe0f]")


def only_greets(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    plain = _SMILES.sub(" ", text.lower().replace("’", "'"))
    return _VOCABULARY.issuperset(_WORD.findall(_SET_PHRASES.sub(" ", plain)))
