"""What the stemmer does not know about English."""

_COMMON = """
a about after again all also am an and any are as at be been before being but by can could d did do does
doing done for from had has have having he her here hers him his how i if in into is it its just ll m many me
might much my of on or our re s she should so some such t than that the their them then there these they this
those to too us ve very was we were what when where which while who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_COMMON.split())

# A question asks "why did it break?" where the history says "it broke".
_IRREGULAR = """
become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
child/children choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen
feel/felt find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given
go/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held index/indices keep/kept
know/knew/known lead/led leave/left lose/lost make/made mean/meant meet/met override/overrode/overridden
overwrite/overwrote/overwritten pay/paid person/people rebuild/rebuilt rerun/reran rewrite/rewrote/rewritten
rise/rose/risen run/ran say/said see/saw/seen sell/sold send/sent shrink/shrank/shrunk sleep/slept
speak/spoke/spoken spend/spent stick/stuck take/took/taken teach/taught tell/told think/thought
throw/threw/thrown understand/understood undo/undid/undone wake/woke/woken win/won write/wrote/written
"""
_FORMS = {form: verb.split("/") for verb in _IRREGULAR.split() for form in verb.split("/")}


def is_english(words: tuple[str, ...]) -> bool:
    """Whether a fifth of some words are its commonest."""
    return 5 * sum(word in STOP_WORDS for word in words) >= len(words)


def irregular_forms(word: str) -> list[str]:
    """The forms of `word` that have another stem."""
    return [form for form in _FORMS.get(word, ()) if form != word]
