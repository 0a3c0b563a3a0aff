"""Measures how far a message leans on earlier turns, in any language that the embedder reads."""

import re

import numpy as np

from errata.ports.search import Encoder

_RIDGE = 1.0
# Each line has a follow-up, with a star on the words that point back, and then a question that stands alone.
_EXAMPLES = """\
How much does *it weigh? | How much does the folding bike weigh?
*What *about Sweden? | Do you deliver to Sweden?
*What *about the family ticket? | How much is the family ticket?
*What *about gluten-free bread? | Do you sell gluten-free bread?
*How *about a bank transfer? | What do I need to know about bank transfers?
*How *about next month? | Tell me about your loyalty scheme
*And for students? | What do students and pensioners pay?
Can I wash *them? | Can I wash leather gloves?
Why is *that? | Why is my bill higher in winter?
How do I switch *it off? | How long does it take to get a permit?
Is *that included? | Is it true that parking is included?
Where was *she born? | Where was Marie Curie born?
What did *he invent? | Who built the pyramids?
Which *one is quieter? | Can one ticket be used twice?
*And if I lose *it? | What happens if I lose my key?
How long does *that take? | Do you sell boots that are waterproof?
The *other *one, please | I would like a window seat, please
Does *this apply to me *too? | Is the museum open this week?
On Sundays as *well? | Are you open on Sundays?
*It still doesn't start | My car doesn't start, how do I get it towed?
Can I sign up *there? | Is there a lift?
What does *it include? | What does it mean when a dog yawns?
*So is *it allowed? | Is it allowed to camp on the beach?
Is *it heavy? | Is it possible to pay in cash?
What is *its capacity? | What is your address?
Do *they expire? | Can guests bring their own wine?
How do I do *that? | How do I pay?
What *else is there? | Are there any lockers?
Can I take the bus *instead? | Who are you?
Where can I get *those? | How much does it cost to park?
The *same for an iPad? | printing from an iPad
¿*Y cuánto tarda *eso? | ¿Cuánto tarda una transferencia?
¿Dónde *lo compro? | ¿Hay descuento para niños y mayores?
Kann ich *das auch online machen? | Kann ich das Abo online kündigen?
*Und wie groß ist *es? | Gibt es einen Aufzug?
*Et *ça se trouve où ? | Où se trouve le vestiaire ?
Est-*il garanti ? | Y a-t-il un ascenseur ?
*E *quello quanto dura? | Quanto dura un abbonamento?
*E no sábado? | A loja abre no sábado?
*А *это обязательно? | Шлем носить обязательно?
*और उसका दाम क्या है? | पासपोर्ट की फीस क्या है?
*وماذا عن الأطفال؟ | هل يسمح بدخول الأطفال؟
*那 *它 有多大？ | 双人房有多大？
*それ はいつですか？ | 締め切りはいつですか？
*그럼 *그건 어디서 사요? | 교통카드는 어디서 사요?"""


class Leaning:
    """Learns from the examples what a follow-up is like as a whole, and what a word that points back is like."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        texts = [text for line in _EXAMPLES.splitlines() for text in line.split(" | ")]
        encodings = [encoder.encode(text.replace("*", "")) for text in texts]

        following, self._alone = (np.mean([each.vector for each in encodings[side::2]], axis=0) for side in (0, 1))
        difference = following - self._alone
        self._as_a_whole = difference / (difference @ difference)

        starred = [re.findall(r"\*(\w+)", text.lower()) for text in texts]
        points = np.array(
            [word in stars for each, stars in zip(encodings, starred, strict=True) for word in each.words]
        )
        words = np.concatenate([each.word_vectors for each in encodings])
        self._any_word = words.mean(axis=0)
        words -= self._any_word
        weights = np.linalg.solve(words.T @ words + _RIDGE * np.eye(words.shape[1]), words.T @ points)
        self._pointing = weights / (words[points] @ weights).mean()

    def __call__(self, message: str) -> float:
        """About 0 for a question that stands alone, and about 1 for "And how much is it?"."""
        encoding = self._encoder.encode(message)
        whole = (encoding.vector - self._alone) @ self._as_a_whole
        most_pointing = max((encoding.word_vectors - self._any_word) @ self._pointing, default=1)
        return float(whole + most_pointing) / 2
