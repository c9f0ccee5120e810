"""Everyday English for synthesisers to read, put together from phrases."""

import numpy as np

_PHRASES = [
    "my neighbour | the young doctor | a quiet child | our teacher | her brother | the judge "
    "| somebody | your cousin | the old sailor | a visitor from Egypt | that cheerful waiter "
    "| she | they | we | both of the boys | an engineer | the woman upstairs | his uncle",
    "found | should bring | never liked | has measured | usually carries | photographed "
    "| will exchange | was painting | forgot about | just bought | could not open | threw away "
    "| enjoyed | wrapped up | asked for | might choose | carefully moved | pointed at",
    "the yellow jacket | three heavy boxes | a bunch of flowers | some fresh cheese | the car "
    "| a wooden spoon | seventeen letters | the garage door | an orange cushion | those shoes "
    "| a huge television | the other key | five thousand coins | a jar of honey | the map",
    "before breakfast | near the bridge | on Thursday evening | without a word | last year "
    "| at the railway station | during the storm | behind the church | in a hurry | again "
    "| after the match | for no good reason | at half past eight | outside the zoo | this month",
]


def invent_text(rng: np.random.Generator, words: int) -> str:
    """Whole sentences, with at least so many words in all."""
    text = ""
    while len(text.split()) < words:
        sentence = " ".join(rng.choice(choices.split(" | ")) for choices in _PHRASES)
        text += f"{sentence[0].upper()}{sentence[1:]}. "
    return text.strip()
