"""Tells, by word lists, whether a clause in another language than English says something lasting of its speaker."""

import re

from memoryapp.text.terms import any_of

# Spanish, Portuguese, French, Italian, German, Dutch, Scandinavian, Polish, Turkish, Russian, Ukrainian, Arabic, Hindi;
# then Chinese, Japanese and Korean.
_OF_SELF = any_of(
    r"soy|tengo|vivo|vivimos|trabajo|tenemos|estudio|hablo|tomo|prefiero|odio|nací|no como|estoy (?:embarazada|casad\w)"
    r"|me (?:llamo|gustan?|encantan?|mudé|he mudado)|mis? \w+ (?:es|son|tienen?|se llaman?|viven?|trabaja|no)"
    r"|sou|tenho|moro|moramos|trabalho|gosto|adoro|prefiro|falo|chamo|(?:meu|minha)s? \w+ (?:é|tem|mora|se chama|não)"
    r"|je (?:ne |n')?(?:suis|vis|travaille|m'appelle|préfère|déteste|parle|mange|bois|prends|joue|fais|viens|ai|aime)"
    r"|j'(?:ai|habite|aime|adore|étudie)|nous (?:avons|habitons|vivons)|(?:mon|ma|mes) \w+ (?:est|a|sont|ont|s'appelle"
    r"|habite|travaille|ne)|sono|ho|abito|lavoro|preferisco|mi (?:chiamo|piace|piacciono)|mi[oa] \w+ (?:è|ha|si chiama)"
    r"|ich (?:bin|habe|wohne|lebe|arbeite|heiße|mag|liebe|hasse|esse|trinke|spreche|nehme|spiele|studiere|fahre|komme"
    r"|vertrage|bevorzuge)|wir (?:haben|wohnen|sind|leben)|meine? \w+ (?:ist|hat|sind|heißt|wohnt|arbeitet|mag)"
    r"|ik (?:ben|heb|woon|werk|heet|hou|houd|eet|spreek)|mijn \w+ (?:is|heeft|heet|woont)"
    r"|j[ae]g (?:är|er|har|bor|heter|hedder|jobbar|jobber|arbetar|arbejder|gillar|liker)"
    r"|jestem|mam|mieszkam|pracuję|lubię|nazywam|mój|moja|\w+(?:yaşıyorum|çalışıyorum)|yaşıyorum|çalışıyorum|alerjim"
    r"|benim|живу|жив[её]м|работаю|працюю|люблю|учусь|принимаю|предпочитаю|переехал\w*|не (?:ем|пью)"
    r"|у (?:меня|нас|мене)"
    r"|меня зовут|мне \d+|мо[йяиё] \w+|я \w+(?:ец|ка|ист|ор|ер|ач|тель|ик)|أنا|عندي|لدي|أعيش|أعمل|اسمي|मैं"
    r"|मेरा|मेरी|मुझे",
    r"我们?(?:现在|也|很|最|不|一直|已经|刚|周末|每天|平时)*(?:是|住|在.{1,12}(?:工作|上班|上学)|有|叫|喜欢|讨厌|爱|对.{1,8}过敏|吃素|吃"
    r"|喝|养|搬|今年|来自|患)|我的?(?:女儿|儿子|妻子|老婆|丈夫|老公|妈妈|爸爸|孩子|狗|猫|名字|生日|工作)"
    r"|(?:私|僕|わたし|俺|娘|息子|妻|夫)[はのに]|住んでい|働いてい|アレルギー|飼ってい"
    r"|저는|나는|제 이름|살고 있|알레르기",
)
_STANDING = any_of(
    r"siempre|nunca|a partir de ahora|llámame|sempre|toujours|jamais|désormais|appelle-moi|chiamami|immer|niemals"
    r"|ab jetzt|nenn mich|altijd|nooit|alltid|zawsze|nigdy|всегда|никогда|называй меня",
    "以后|总是|永远|叫我|いつも|常に|항상",
)
_TO_THE_ASSISTANT = any_of(
    r"resp[oó]nd\w*|répond\w*|rispond\w*|antw\w+|odpowiadaj|отвечай|us[ae]s?|utilise\w*|verwende|benutze|используй"
    r"|llámame|appelle-moi|chiamami|nenn mich|называй|habla\w*|parle\w*|sprich|escribe|écris|schreib\w*|пиши",
    "回答|回复|用|叫我|答え|返事|대답",
)
_PASSING = any_of(
    r"hoy|cansad[oa]|hambre|sueño|pregunta|duda|prisa|problema|gracias|hoje|fome|pergunta|obrigad[oa]"
    r"|aujourd'hui|fatiguée?"
    r"|faim|question|désolée?|d'accord|compris|besoin|merci|problème|oggi|stanc[oa]|fame|domanda|bisogno"
    r"|capito|grazie|heute"
    r"|gerade|müde|hunger|frage|verstanden|danke|sicher|ahnung|vandaag|moe|honger|vraag|trött|fråga|dzisiaj|zmęczon[ya]"
    r"|pytanie|сегодня|устала?|вопрос|спасибо|ошибка|error|erreur|fehler|fuera|tuviera|wäre|hätte|étais|avais|fossi"
    r"|fosse|бы|если|wenn|^s[ie]",
    "今天|累|饿|问题|谢谢|如果|帮我|今日|疲れ|質問|もし|오늘|피곤|질문",
)
_ASKS = re.compile(r"[?\uff1f¿؟]|[吗呢か]\W*$")


def is_lasting(clause: str) -> bool:
    if _ASKS.search(clause):
        return False
    return is_standing(clause) or bool(_OF_SELF.search(clause) and not _PASSING.search(clause))


def is_standing(clause: str) -> bool:
    """Tell whether the clause says how the assistant is always to answer."""
    return bool(_STANDING.search(clause) and _TO_THE_ASSISTANT.search(clause))
