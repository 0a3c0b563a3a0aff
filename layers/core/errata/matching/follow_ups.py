"""Measures how far a message leans on earlier turns, in any language that the embedder reads."""

import numpy as np

from errata.ports.models import Embedder

# The more is at stake in taking a follow-up for a whole question, and the less in the reverse, the lower the limit.
LIMIT_FOR_THE_CACHE, LIMIT_BY_MEANING, LIMIT_BY_HASH = 0.3, 0.5, 0.7

# Each line has a follow-up, and then a question that stands alone. Their subjects cancel out; the leaning remains.
_EXAMPLES = """\
How much does it weigh? | How much does the folding bike weigh?
What about Sweden? | Do you deliver to Sweden?
And for students? | What do students pay for a ticket?
Can I wash them? | Can I wash leather gloves?
Why is that? | Why is my bill higher in winter?
How do I switch it off? | How do I switch off the alarm?
Is that included? | Is insurance included in the rent?
Where was she born? | Where was Marie Curie born?
Which one is quieter? | Which dishwasher is quietest?
And if I lose it? | What happens if I lose my key?
How long does that take? | How long does it take to get a permit?
The other one, please | I would like a window seat, please
Does this apply to me too? | Does the tax apply to pensioners?
On Sundays as well? | Are you open on Sundays?
It still doesn't start | My car doesn't start
Say more about the second point | Tell me about your loyalty scheme
Can I sign up there? | How do I sign up?
What does it cost? | What does postage cost?
So is it allowed? | Is it allowed to camp on the beach?
How many? | How many guests can I invite?
And on an iPad? | printing from an iPad
Do they expire? | Do vouchers expire?
How do I do that? | How do I pay?
What else is there? | Is there a lift?
¿Y cuánto tarda eso? | ¿Cuánto tarda una transferencia?
¿Y para los mayores? | ¿Hay descuento para los mayores?
Kann ich das auch online machen? | Kann ich online kündigen?
Und was ist mit Österreich? | Liefern Sie nach Österreich?
Et ça se trouve où ? | Où se trouve le vestiaire ?
E quello quanto dura? | Quanto dura un abbonamento?
E no sábado? | A loja abre no sábado?
А это обязательно? | Шлем носить обязательно?
और उसका दाम क्या है? | पासपोर्ट की फीस क्या है?
وماذا عن الأطفال؟ | هل يسمح بدخول الأطفال؟
那它有多大？ | 双人房有多大？
那周末呢？ | 图书馆周末开门吗？
それはいつですか？ | 締め切りはいつですか？
그럼 그건 어디서 사요? | 교통카드는 어디서 사요?
Is there a smaller one? | Is there parking?
Can it be changed later? | How do I change my PIN?
Where can I get those? | Where are you based?
Who said so? | Who built the pyramids?
Does it come with that? | Do you have lockers?
거기는 얼마예요? | 주차장 있어요?"""


class Leaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        pairs = [[embedder.embed(text) for text in line.split(" | ")] for line in _EXAMPLES.splitlines()]
        following, self._alone = np.mean(pairs, axis=0)
        difference = following - self._alone
        self._direction = difference / (difference @ difference)

    def __call__(self, message: str) -> float:
        """About 0 for a question that stands alone, and about 1 for "And how much is it?"."""
        return float((self._embedder.embed(message) - self._alone) @ self._direction)
