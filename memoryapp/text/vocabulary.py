"""The words by which two statements are compared: which mean the same, which name people, and which say little."""

from collections import defaultdict

from memoryapp.text.terms import terms, words

# Words of one group stand for one another.
_SAME = """
live/reside/resident/based/home like/love/prefer/preference/enjoy/favourite/favorite/fav/fave/fan/fond/adore/rather
work/job/employed/employer/worker/career/profession name/called/named buy/bought/purchase hate/dislike/detest/loathe
child/children/kid mother/mum/mom/mummy/mommy/mam father/dad/daddy sister/sis brother/bro colleague/coworker
grandmother/grandma/gran/granny/nan grandfather/grandpa/grandad manager/boss/supervisor flatmate/roommate/housemate
neighbour/neighbor short/brief/concise/terse long/lengthy allergy/allergic answer/reply/response colour/color
earn/salary/income/wage phone/mobile/cell/telephone birthday/bday flat/apartment car/vehicle bike/bicycle/cycle/cyclist
afraid/fear/scared/terrified/frightened/phobia vegetarian/veggie doctor/gp/physician surgery/operation film/movie
therapy/therapist/counselling/counseling/counsellor pregnant/pregnancy asthma/asthmatic diabetes/diabetic
anxiety/anxious autism/autistic epilepsy/epileptic dyslexia/dyslexic coeliac/celiac medication/medicine/meds/pills
university/uni/college football/soccer holiday/vacation road/rd street/st avenue/ave kg/kilo/kilogram km/kilometre
weigh/weight speak/spoke/speaker/fluent teach/taught/teacher smoke/smoker run/ran/runner write/wrote/writer/author
married/marry/wedding/marriage quit/resign learn/study/student debt/owe coriander/cilantro aubergine/eggplant
dog/puppy/pup cat/kitten shop/store picture/photo/pic start/begin/began business/biz old/aged begin/launch
january/jan february/feb march/mar april/apr june/jun july/jul august/aug september/sep/sept october/oct
november/nov december/dec monday/mon tuesday/tue/tues thursday/thu/thurs friday/fri day/daily week/weekly month/monthly
year/annual/yearly 2/two/twice 3/three 4/four 5/five 6/six 7/seven 8/eight 9/nine 10/ten 11/eleven 12/twelve
13/thirteen 14/fourteen 15/fifteen 16/sixteen 17/seventeen 18/eighteen 19/nineteen 20/twenty 30/thirty 40/forty
50/fifty 60/sixty 70/seventy 80/eighty 90/ninety
"""
# Words of one group often tell of the same thing.
_NEAR = """
live/move/relocate/settled/flat/apartment/house/place/address/local/hometown/neighbourhood/neighborhood/rent
work/office/shift/company/firm/joined/hired/role/boss/colleague like/want/passion/passionate/keen/best/choice/support
wife/husband/spouse/partner/married/girlfriend/boyfriend/fiance/dating son/boy/child/kid daughter/girl/child/kid
allergy/intolerant/reaction/epipen/anaphylaxis vegetarian/vegan/meat/meatless/veg alcohol/booze/teetotal/sober/wine/beer
born/birthday/birth/birthplace/native/originally/grew learn/lesson/class/course/practise/practice/degree/graduate
drive/car earn/make/paid/pay fly/flight/plane phone/number/reach/call/text email/address/reach/mail
pregnant/expecting/baby/trimester divorce/separated/split redundant/laid/fired/sacked/unemployed/lost
smoke/cigarette/vape wake/alarm book/novel prison/jail/imprisoned gym/workout/exercise doctor/clinic/hospital
take/dose/prescription/prescribed/medication manager/report support/fan/supporter/team plan/intend/going/aim
"""
_PEOPLE = """
mother mum mom mummy mommy mam father dad daddy parent parents sister sis brother bro sibling son daughter child
children kid baby toddler boy girl wife husband spouse partner girlfriend boyfriend fiance fiancee ex cousin aunt auntie
uncle niece nephew grandmother grandma gran granny nan grandfather grandpa grandad grandparent grandson granddaughter
stepmother stepfather friend mate buddy pal neighbour neighbor flatmate roommate housemate landlord landlady lodger
tenant colleague coworker boss client customer patient student pupil teacher tutor coach doctor dentist driver classmate
teammate guest visitor someone somebody everyone people man men woman women guy lady character hero villain protagonist
author dog cat puppy kitten
"""
_PEOPLE_ELSEWHERE = """
madre padre hermano hermana primo prima amigo amiga hijo hija esposo esposa marido vecino vecina tio tia jefe abuelo
abuela mutter vater bruder schwester freund freundin sohn tochter mann frau nachbar kollege kollegin onkel tante chef
oma opa mere pere frere soeur ami amie fils fille mari femme voisin voisine cousine collegue oncle mae pai irmao irma
filho filha vizinho fratello sorella amico amica figlio figlia moglie marito cugino cugina moeder vader broer zus vriend
мама мать папа отец брат сестра друг подруга сын дочь муж жена сосед коллега
"""
# Words that tell little about which fact a sentence states.
_LIGHT = """
like love prefer enjoy favourite favorite want need live based home work job name called use take make keep see look
think know feel find give put come went time day week month year every old new good great nice big little lot way thing
number recently last next plan try help start currently often usually sometimes play believe express mention share
value appreciate consider describe emphasize acknowledge show important especially including well one many bit kind
"""
_CALENDAR = """
january february march april may june july august september october november december
monday tuesday wednesday thursday friday saturday sunday
"""
_EMPTY = """
user person say says said really actually currently still always get gets got getting go goes going yes yeah yep nope ok
okay im ive id youre thats btw lol tbh pls though ever even never since assistant
"""
_CHATTER = """
thanks thank thx cheers hello hi hey bye goodbye morning evening night sure great good nice cool fine awesome perfect
lovely wow oh ah hmm haha right sorry welcome sounds sound makes sense helpful help helps lot noted understood see later
agree exactly correct wrong true know idea problem worries alright amazing interesting well done talk soon appreciate
love like one think let lets try today day works
"""
_SMALL_ELSEWHERE = """
el la los las un una unos en de del al y que es soy estoy esta eres con por para se lo muy como desde ahora tengo tienes
der die das den dem ein eine einen einem bin bist ist sind bei im am zu und mit von auf aus habe hast hat da ja seit
le les une des du au aux et suis est es etes ai avez dans chez sur pour tres comme j l d
o os um uma em na do sou e com ha tenho il di sono ho per het een van ben heb op bij voor
в на и у с из к по о
"""
_SELF_ELSEWHERE = """
yo mi mis tu tus usted ich mein meine meinen mir mich du dein deine je j mon ma mes moi vous votre eu meu minha voce io
mio mia ik mijn я мой моя меня мне мы вы ты пользователь usuario benutzer nutzer utilisateur
"""


def _groups(listed: str) -> dict[str, frozenset[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for group in map(terms, listed.split()):
        for term in group:
            found[term].update(group)
    return {term: frozenset(group) for term, group in found.items()}


SAME = _groups(_SAME)
NEAR = _groups(_NEAR)
PEOPLE = frozenset(terms(_PEOPLE))
PEOPLE_ELSEWHERE = frozenset(terms(_PEOPLE_ELSEWHERE))
LIGHT = frozenset(terms(_LIGHT))
CALENDAR = frozenset(terms(_CALENDAR))
CHATTER = frozenset(terms(_CHATTER))
EMPTY_WORDS = frozenset(words(_EMPTY))
SELF_ELSEWHERE = frozenset(words(_SELF_ELSEWHERE))
SMALL_ELSEWHERE = frozenset(words(_SMALL_ELSEWHERE)) | SELF_ELSEWHERE
