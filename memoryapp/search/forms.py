"""The forms of an English word that a stemmer cannot join, so that "What did I buy?" finds "I bought a bicycle"."""

from memoryapp.text.terms import query_terms, terms

# Forms that are more often another word are left out: bit, ground, lay, left, rose, Sat.
_IRREGULAR = """
arise/arose/arisen awake/awoke/awoken become/became begin/began/begun bend/bent bite/bitten bleed/bled blow/blew/blown
break/broke/broken breed/bred bring/brought build/built burn/burnt buy/bought catch/caught choose/chose/chosen come/came
creep/crept deal/dealt dig/dug draw/drew/drawn dream/dreamt drink/drank/drunk drive/drove/driven eat/ate/eaten
fall/fell/fallen feed/fed feel/felt fight/fought find/found flee/fled fly/flew/flown forbid/forbade/forbidden
forget/forgot/forgotten forgive/forgave/forgiven freeze/froze/frozen get/got/gotten give/gave/given go/went/gone/goes
grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt lend/lent
lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden ring/rang/rung run/ran say/said see/saw/seen
seek/sought sell/sold send/sent shake/shook/shaken shoot/shot show/shown sing/sang/sung sink/sank/sunk sleep/slept
speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken teach/taught tear/tore/torn
tell/told think/thought throw/threw/thrown understand/understood wake/woke/woken wear/wore/worn win/won
write/wrote/written child/children man/men woman/women foot/feet tooth/teeth mouse/mice wife/wives knife/knives
"""
_FORMS = {term: forms for forms in (tuple(terms(group)) for group in _IRREGULAR.split()) for term in forms}


def sought(query: str) -> list[tuple[str, ...]]:
    """For each distinct word to search for, the terms that count as it."""
    return list(dict.fromkeys(_FORMS.get(term, (term,)) for term in query_terms(query)))
