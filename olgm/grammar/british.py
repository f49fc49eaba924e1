"""Words that British speakers say with other sounds than the American dictionary lists.

The regular accent, such as the vowel of "bath" or a silent r, is left to the acoustic model. So is
any form that is also another word, as "clerk" would be "Clark".
"""

_TABLE = """
advertisement AH D V ER T IH S M AH N T
agile AE JH AY L
aluminium AE L Y AH M IH N IY AH M
apricot EY P R IH K AA T
ballet B AE L IY
beta B IY T AH
brochure B R OW SH ER
buffet B UH F EY
buoy B OY
category K AE T AH G R IY
controversy K AH N T R AA V ER S IY
debris D EH B R IY
derby D AA R B IY
dictionary D IH K SH AH N R IY
docile D OW S AY L
dynasty D IH N AH S T IY
february F EH B R AH R IY, F EH B Y UH R IY
fillet F IH L IH T
fragile F R AE JH AY L
futile F Y UW T AY L
garage G AE R AA ZH, G AE R AA JH, G AE R IH JH
h HH EY CH
inventory IH N V AH N T R IY
january JH AE N Y UH R IY
laboratory L AH B AO R AH T R IY
lavatory L AE V AH T R IY
library L AY B R IY, L AY B R AH R IY
lieutenant L EH F T EH N AH N T
massage M AE S AA ZH
medicine M EH D S AH N
methane M IY TH EY N
migraine M IY G R EY N
military M IH L IH T R IY
missile M IH S AY L
mobile M OW B AY L
moustache M AH S T AA SH
niche N IY SH
ordinary AO R D AH N R IY
oregano AO R IH G AA N OW
parmesan P AA R M AH Z AE N
pasta P AE S T AH
patent P EY T AH N T
privacy P R IH V AH S IY
process P R OW S EH S
raspberry R AA Z B R IY
schedule SH EH D Y UW L, SH EH JH UW L
scheduled SH EH D Y UW L D, SH EH JH UW L D
secretary S EH K R AH T R IY
sterile S T EH R AY L
strawberry S T R AO B R IY
temporary T EH M P R AH R IY, T EH M P R IY
territory T EH R IH T R IY
tube CH UW B
tuesday CH UW Z D EY
tuna CH UW N AH
tune T Y UW N, CH UW N
valet V AE L IH T
vitamin V IH T AH M IH N
volatile V AA L AH T AY L
yoghurt Y AA G ER T, Y OW G ER T
yogurt Y AA G ER T
z Z EH D
zebra Z EH B R AH
"""

BRITISH = {
    word: [tuple(way.split()) for way in ways.split(",")]
    for word, _, ways in (line.partition(" ") for line in _TABLE.strip().splitlines())
}
