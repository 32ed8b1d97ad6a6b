"""The prepositions and articles around a period, which locale data lacks. Without them "seit März" would be March.

Each language maps an English word to its translations, with commas between them. "-tól" is an ending, and "…óta"
comes after its period. "every" also has the words that make a period unclear, such as Dutch "voor" (before, or for).
"the" says nothing of time, "of" is a genitive, and "from" any other word for where something belongs.
"""

_ROWS = {
    "cs": "since: od, ode; until: do; to: až; before: před; after: po; between: mezi; and: a; in: v, ve, během, na; "
    "from: z, ze, za; every: každý, každé, každou",
    "da": "since: siden; until: indtil; to: til; before: før, inden; after: efter; between: mellem; and: og; "
    "in: i, på, den; the: de; from: fra; every: hver, om",
    "de": "since: seit, ab; until: bis, bis zu, bis zum, bis zur; before: vor; after: nach; between: zwischen; "
    "and: und; in: in, im, am; the: der, die, das, dem, den; of: des; from: von, vom, aus, für; "
    "every: jeden, jedem, jeder",
    "el": "since: από; until: μέχρι, έως, ως; before: πριν, πριν από; after: μετά, μετά από; between: μεταξύ; "
    "and: και; in: το, τον, τη, την, στις, στη, στην, στο, στον; the: τις, τους; of: του, της; every: κάθε",
    "es": "since: desde, a partir de, a partir del; until: hasta; to: a, al; before: antes de, antes del; "
    "after: después de, después del, tras; between: entre; and: y; in: en, el, durante; the: la, las; of: de, del; "
    "every: cada, los",
    "fi": "since: …lähtien, …alkaen; until: …asti, …saakka, …mennessä; before: ennen; after: …jälkeen; "
    "between: …välillä, …välisenä; and: ja; in: -ssa, -ssä, -na, -n; every: joka",
    "fr": "since: depuis, dès, à partir de, à partir du; until: jusqu'à, jusqu'au, jusqu'en; to: à, au; "
    "before: avant; after: après; between: entre; and: et; in: en, pendant, durant; the: le, la, les, l', ces; "
    "of: de, du, des, d'; every: chaque",
    "hu": "since: …óta, -tól, -től; until: -ig; before: …előtt; after: …után; between: …között; and: és; in: -n, -i; "
    "the: a, az; every: minden",
    "it": "since: da, dal, dalla, dallo, dall'; until: fino a, fino al, fino alla, fino all', entro; "
    "to: a, ad, al, all'; before: prima di, prima del, prima della, prima dell'; after: dopo; between: tra, fra; "
    "and: e; in: in, nel, nella, nello, nell', negli, durante; the: il, lo, la, l'; of: di, del, della, dello, dell'; "
    "every: ogni",
    "nl": "since: sinds, vanaf; until: tot, tot en met; after: na; between: tussen; and: en; in: in, op; "
    "the: de, het; from: van, uit; every: elke, iedere, voor, vóór",
    "no": "since: siden; until: inntil; to: til; before: før, innen; after: etter; between: mellom; and: og; "
    "in: i, på, den; the: de; from: fra; every: hver, om",
    "pl": "since: od; until: do; before: przed; after: po; between: między, pomiędzy; and: a, i; in: w, we, na; "
    "from: z, ze, za; every: każdy, każdą, każdej, każdego",
    "pt": "since: desde, a partir de, a partir do, a partir da; until: até; to: a, ao; "
    "before: antes de, antes do, antes da; after: depois de, depois do, depois da, após; between: entre; and: e; "
    "in: em, no, na, durante; the: o; of: de, do, da; every: cada, toda, todo, aos",
    "ro": "since: de la, începând cu, începând din; until: până, până la, până în, până pe; before: înainte de; "
    "after: după; between: între; and: și; in: în, pe; of: de; from: din; a: o; every: fiecare",
    "ru": "since: с, со; to: по; before: до, перед; after: после; between: между; and: и; in: в, во, на, за; "
    "from: от; every: каждый, каждую, каждое",
    "sv": "since: sedan, sen; until: tills; to: till; before: före, innan; after: efter; between: mellan; and: och; "
    "in: i, på, den, under; the: de; from: från; every: varje",
    "tr": "since: …beri, …itibaren; until: …kadar; before: …önce; after: …sonra; between: …arasında, …arası; "
    "and: ve, ile; in: -da, -de, -ta, -te, -ki; the: -dan, -den, -tan, -ten; every: her",
    "uk": "since: з, із, зі; to: по; before: до, перед; after: після; between: між; and: і, й, та; in: у, в, на, за; "
    "from: від; every: кожен, кожного, кожної, кожну",
}
LANGUAGES = tuple(_ROWS)


def linking_words(language: str) -> dict[str, str]:
    """Map each linking word of a language to its English."""
    columns = (column.split(":") for column in _ROWS[language].split(";"))
    return {word.strip(): english.strip() for english, words in columns for word in words.split(",")}
