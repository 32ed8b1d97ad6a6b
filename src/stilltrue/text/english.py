"""The English words that search treats specially."""

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and another any anything are aren as at be because been
    before being below between both but by can cannot could couldn d did didn do does doesn doing don done down
    during each either else ever few for from further get gets got had hadn has hasn have haven having he her
    here hers herself him himself his how i if in into is isn it its itself just ll m many may me might mine
    more most much must my myself no nor not now of off on once only or other our ours ourselves out over own
    please re s same shall she should shouldn so some something such t than that the their theirs them
    themselves then there these they this those through to too under until up upon us ve very was wasn we were
    weren what whatever when where whether which while who whom whose why will with within would wouldn you
    your yours yourself yourselves
    """.split()
)

# Words that only frame a question, and seldom appear in the passage that answers it.
QUESTION_FILLER_WORDS = frozenset(
    """
    say says said tell tells told mention mentions mentioned talk talks talked discuss discussed remind
    remember recall wondering wonder know think thinks thought kind kinds type types sort thing things likely
    happen happened happens write wrote written find show according describe ask asked
    """.split()
)

# A question has "did she buy" where its answer has "bought", and no stemmer joins those. Forms that are
# often other words ("left", "saw", "rose") are joined too, unless the other word is the commoner.
IRREGULAR_FORMS = {
    form: base
    for line in """
    begin began begun|become became|bite bitten|blow blew blown|break broke broken|bring brought|build built
    burn burnt|buy bought|catch caught|choose chose chosen|come came|deal dealt|dig dug|draw drew drawn
    dream dreamt|drink drank drunk|drive drove driven|eat ate eaten|fall fell fallen|feed fed|feel felt
    fight fought|find found|flee fled|fly flew flown|forbid forbade forbidden|forget forgot forgotten
    forgive forgave forgiven|freeze froze frozen|give gave given|go went gone goes|grow grew grown|hang hung
    hear heard|hide hid hidden|hold held|keep kept|know knew known|lay laid|lead led|learn learnt|leave left
    lend lent|lose lost|make made|mean meant|meet met|overcome overcame|pay paid|ride rode ridden|ring rang
    rise risen|run ran|say said|see saw seen|seek sought|sell sold|send sent|shake shook shaken|shoot shot
    show shown|sing sang sung|sink sank sunk|sit sat|sleep slept|speak spoke spoken|spend spent|stand stood
    steal stole stolen|stick stuck|strike struck|swim swam swum|take took taken|teach taught|tear tore torn
    tell told|think thought|throw threw thrown|understand understood|undergo underwent undergone|wake woke woken
    win won|wear wore worn|withdraw withdrew withdrawn|write wrote written|child children|person people|man men
    woman women|foot feet|tooth teeth|mouse mice|wife wives|knife knives|shelf shelves
    """.replace("\n", "|").split("|")
    for base, *forms in [line.split() or [""]]
    for form in forms
}
