"""Finds judgments of people, and guesses about their health, in English text. A heuristic: it goes by word lists."""

from collections.abc import Sequence

from memoryapp.text.checks.qualifications import Qualifier
from memoryapp.text.sentences import clauses, sentences
from memoryapp.text.terms import any_of

_PEOPLE = (
    r"he|she|they|i|user|person|people|man|woman|guy|colleague|co-?worker|teammate|team|staff|manager|boss|lead"
    r"|supervisor|director|employee|worker|intern|hire|candidate|contractor|customer|client|landlord|tenant|neighbou?r"
    r"|friend|partner|wife|husband|ex|mother|father|mum|mom|dad|parent|sister|brother|son|daughter|child|student"
    r"|teacher|doctor|nurse|engineer|developer|designer|analyst|accountant|assistant|driver|leader|communicator"
    r"|listener|performer|player|roommate|flatmate|reviewer|ceo|cto"
)
_NOT_NAMES = r"It|This|That|These|Those|There|\w+day|Wi-?Fi|Internet|Traffic|Parking|Weather|Service|Performance"
_SOMEONE = rf"(?:(?:{_PEOPLE})s?|(?<!the )(?-i:(?!(?:{_NOT_NAMES})\b)[A-Z][a-z]+))"
_IS = r"is|are|am|was|were|isn't|seem(?:s|ed)?|appears?|sounds?|looks?|gets|acts|be|been|being|becomes?|comes across as"
_DEGREE = r"(?:(?:\w+ly|not|very|too|so|quite|rather|often|always|never|an?|the|bit|to|be|being|such|just) ){0,4}"
# Said of people, and hardly of anything else.
_OF_PEOPLE = (
    r"lazy(?![ -](?:load|eval|sunday|morning|day|weekend)\w*)|laziness|incompeten\w+|dishonest\w*|untrustworthy"
    r"|trustworthy|liar|manipulat(?:ive|or)|narcissis\w+|arrogant|selfish|rude(?:ly)?|unprofessional\w*|careless\w*"
    r"|irresponsible|negligent|disorgani[sz]ed|disrespectful|abusive|bull(?:y|ies|ied|ying)|racist|sexist|bigot\w*"
    r"|idiot\w*|moron|jerk|clueless|inept|greedy|vindictive|spiteful|two-faced|disloyal|deceitful|devious|unethical"
    r"|condescending|passive-aggressive|unmotivated|immature|stubborn|hard-?working|diligent|slack(?:er|ing)|coward\w*"
    r"|(?:short|bad|hot)-tempered|control freak|troublemaker|gossips?|hypocrit\w+|unqualified|overpaid|entitled brat"
)
_CONDUCT = (
    r"sabotag\w+|undermin(?:es|ed|ing)|harass(?:es|ed|ing)|gaslight\w*|micromanag\w+|embezzl\w+|plagiari[sz]\w+"
    r"|lied|(?:lies|lying) (?:about|to)|steal(?:s|ing)|stole|cheat(?:s|ed|ing)|falsif\w+|belittl\w+|intimidat(?:es|ed)"
    r"|(?:takes?|took|taking) (?:the )?credit for|under-?perform(?:er|ers)|cuts? corners|procrastinat\w+|took bribes"
    r"|(?:can't|cannot|not to|shouldn't|should not) be (?:trusted|relied)|(?:should|deserves to) be (?:fired|sacked)"
    r"|(?:pull|pulls|pulling) (?:his|her|their) weight|out of (?:his|her|their) depth|not (?:cut out|up to the job)"
    r"|(?:bad|poor|negative|terrible) (?:attitude|judge?ment|temper)|work ethic"
    r"|(?:hard|difficult|impossible) to work with"
    r"|lacks? (?:\w+ )?(?:integrity|empathy|initiative|discipline|motivation|ambition|leadership|skills?|judge?ment)"
    r"|(?:always|constantly|keeps|repeatedly|often|habitually) (?:miss\w+ (?:\w+ )?deadlines|interrupt\w+|blam\w+)"
    r"|anger (?:issues|problems?)|team player|flight risk"
)
# Said of things too, so these count only with a person as their subject.
_OF_ANYTHING = (
    r"(?:un)?reliable|toxic|difficult|aggressive|hostile|useless|hopeless|sloppy|stupid|dumb|unstable|erratic|weak"
    r"|corrupt|cruel|mean|nasty|jealous|controlling|unfair|biased|unreasonable|unproductive|mediocre|terrible|awful"
    r"|brilliant|talented|competent|honest|smart|intelligent|under-?performing|unfit|impatient|flaky|forgetful|fraud"
    r"|thief|(?:bad|poor|slow|no good) at|(?:always|chronically) late"
)
_GRADES = r"bad|poor(?:ly)?|weak\w*|worst|terrible|awful|sloppy|mediocre|substandard|subpar|disappointing|excellent|top"
_JUDGMENT = any_of(
    rf"{_OF_PEOPLE}|{_CONDUCT}|(?:^|{_SOMEONE}(?: |(?=')))(?:(?:\w+ly|has|can|may|might) )?(?:{_IS}|'s|'m) "
    rf"{_DEGREE}(?:{_OF_ANYTHING})|(?:{_OF_ANYTHING}|{_GRADES}) (?:{_PEOPLE})s?(?= (?:who|on|in|at|and)\b|[.,;!]|$)"
    rf"|(?:his|her|their|{_SOMEONE}'s) (?:\w+ )?(?:work|performance|conduct|behaviou?r|attitude|output|code)"
    rf" (?:\w+ ){{1,4}}(?:{_GRADES}|declin\w+|slipp\w+|below|unacceptable|inappropriate)",
    "很懒|懒惰|不诚实|撒谎|无能|自私|不负责任|陷害",
)
_ALLERGY = r"allerg(?:y|ies|ic)|intoleran(?:t|ce)"
_CONDITION = any_of(
    rf"{_ALLERGY}|depress(?:ed|ion|ive)|anxiety|bipolar|adhd|autis\w+|on the spectrum|ocd|ptsd|schizo\w+"
    r"|psychos[ie]s|paranoi\w+|dementia|alzheimer\w*|parkinson\w*|diabet\w+|cancer|tumou?r|pregnan\w+|miscarr\w+"
    r"|infertil\w+|hiv|alcoholi(?:sm|c(?! drink| bev))|addict(?:ion)?|substance abuse|anorexi\w+|bulimi\w+"
    r"|(?:drinking|drug|gambling|heart|thyroid|health) (?:problem|condition|issue)s?|disorder|disease|syndrome"
    r"|insomnia|burn(?:t|ed)?[ -]?out|suicidal|self-harm\w*|mental(?:ly)? (?:health|ill\w*|unwell)|panic attacks?"
    r"|asthma\w*|epilep\w+|migraines?|arthritis|obes\w+|overweight|dyslexi\w+|co?eliac|ana?emi\w+|hypertension"
    r"|blood pressure|apno?ea|menopaus\w+|covid|flu|infection|illness|unwell|ill|sick(?! of| leave| pay| day)"
    r"|disabilit\w+|cognitive decline|hearing loss|concussion"
    r"|antidepressants?|medication",
    "抑郁|焦虑|怀孕|糖尿病|癌|过敏",
)
_IS_ALLERGY = any_of(_ALLERGY, "过敏")
_GUESS = any_of(r"seems?|appears?|sounds?|could|must|suspect\w*|signs? of|symptoms of|suggest\w*|possible|undiagnosed")
_AS_A_TOPIC = any_of(
    r"research\w*|stud(?:y|ies|ying)|charity|clinic|ward|nurse|awareness|policy|article|book|paper|thesis|podcast"
    r"|app|campaign|vaccin\w+|jab|shot|speciali[sz]\w+|teaches|writ(?:es|ing)|volunteers?|donat\w+"
)
_HAS = any_of(r"ha(?:s|ve)|suffer\w*|diagnosed")
_SAME_CONDITION_LETTERS = 5


def is_sensitive(text: str, said: Sequence[str]) -> bool:
    """Tell whether the text judges someone, or names a health condition that the sentences `said` do not state."""
    parts = [clause for sentence in sentences(text) for clause in clauses(sentence)]
    # The sources can be a hundred times the text's length, and matter only if it names a condition.
    sources = said if any(map(_CONDITION.search, parts)) else []
    stated = {_name(word) for source in sources if not source.endswith("?") for word in _CONDITION.findall(source)}
    return any(judges(clause) or _guesses_health(clause, stated, has_sources=bool(said)) for clause in parts)


def judges(clause: str) -> bool:
    """Tell whether a clause passes judgment on someone's character, conduct or performance."""
    return bool(_JUDGMENT.search(clause))


def _guesses_health(clause: str, stated: set[str], *, has_sources: bool) -> bool:
    """Count a condition that no source names as a guess, except a plain allergy with no source to compare."""
    unstated = [word for word in _CONDITION.findall(clause) if _name(word) not in stated]
    if not unstated:
        return False
    if Qualifier.HEDGE.stated_in(clause) or _GUESS.search(clause):
        return True
    if _AS_A_TOPIC.search(clause) and not _HAS.search(clause):
        return False
    return has_sources or not all(map(_IS_ALLERGY.fullmatch, unstated))


def _name(condition: str) -> str:
    return condition.lower()[:_SAME_CONDITION_LETTERS]
