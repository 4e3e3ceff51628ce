"""Secrets that are known by their own form or by their place: keys with a prefix, passwords in commands and addresses.

The prefixes of the services' keys follow those that gitleaks lists.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import regex

from longreach.sources.secrets.values import is_placeholder, is_random, is_strong


@dataclass(frozen=True, eq=False)
class Pattern:
    #: Words in lower case. The expression is matched where one of them starts, and each of its groups is a secret.
    cues: tuple[str, ...]
    expression: str
    accepts: Callable[[str], bool] = lambda value: not is_placeholder(value)

    def find(self, text: str, at: int) -> tuple[list[tuple[int, int]], int]:
        """Return the secrets of the match that starts at `at`, and where that match ends."""
        if not (match := self._compiled.match(text, at)):
            return [], at
        spans = (span for group in range(1, self._compiled.groups + 1) for span in match.spans(group))
        return [(start, end) for start, end in spans if self.accepts(text[start:end])], match.end()

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.expression, regex.ASCII)


# A word may also start after an escape in an address.
_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))"
_QUOTE = r"""\\{0,3}["']"""
#: One word of a shell command, in quotation marks or not.
_WORD = rf"""(?|{_QUOTE}([^\n"']{{3,200}}?){_QUOTE}|((?:(?!\\["'])[^\s"'`;|&)]){{3,200}}))"""
#: The rest of a shell command up to a later word, over continued lines. In a list, the words are in quotation marks.
_GAP = rf"(?:[ \t]+|{_QUOTE}, ?(?={_QUOTE}))"
_LATER = r"""\b(?:[^\n|;&]|\\\n|\n(?=[ \t]+-)|(?<=\S)[&;|](?=\S)){0,600}?[\s"']"""
_LOGIN = rf"""(?|{_QUOTE}[^\n"':]{{0,100}}:([^\n"']{{3,200}}?){_QUOTE}|[^\s"':]{{0,100}}:{_WORD})"""


def _is_filled_in(key: str) -> bool:
    """Unlike `sk-learn-compatible-estimator` and `ghp_xxxx`, a key has a long run of signs, or mixes cases."""
    mixed = regex.search(r"[A-Za-z0-9]{16}|\d{10}|[a-f0-9]{8}-[a-f0-9]{4}-", key) or is_random(key)
    mixed = mixed or len(regex.findall(r"[a-z][A-Z]|[A-Za-z]\d+(?=[A-Za-z])", key)) >= 3
    return bool(mixed) and not regex.search(r"(?i)x{8}|EXAMPLE(?:KEY)?\Z|[-_]your[-_]", key)


def _is_chosen(value: str) -> bool:
    return is_strong(value) and not is_placeholder(value)


def _keys(prefixes: str, rest: str) -> Pattern:
    own = prefixes.split()
    choices = "|".join(map(regex.escape, own))
    return Pattern(tuple(dict.fromkeys(map(str.lower, own))), rf"{_START}((?:{choices}){rest})", _is_filled_in)


def _option(commands: str, options: str, value: str = _WORD) -> Pattern:
    """The value of a command's option. It may follow a one-letter option at once."""
    own = tuple(commands.split(","))
    return Pattern(
        own,
        rf"{_START}(?:{'|'.join(map(str.strip, own))}){_LATER}(?:{options})(?:{_GAP}|=|(?<=[\s\"']-\w))(?!-){value}",
    )


def _is_key_material(body: str) -> bool:
    return regex.search(r"[A-Za-z0-9+/]{16}", body) is not None


_SERVICE_KEYS = [
    _keys("sk-", r"[\w-]{20,}"),
    _keys("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ sm_aat_ sm_pat_ sm_sat_", r"[A-Za-z0-9]{10,}"),
    _keys(
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ api_org_ gsk_ npm_ r8_ doo_v1_ dop_v1_ dor_v1_ shpat_ shpca_ shppa_ "
        "shpss_ lsv2_pt_ lsv2_sk_ pcsk_ sbp_ sb_secret_ sk_ ntn_ secret_ lin_api_ pnu_ rdme_ rubygems_ sntryu_ sgp_ "
        "squ_ sqp_ sqa_ shippo_live_ shippo_test_ CLOJARS_ glsa_ wandb_v1_ phx_ figd_ tfp_ nfp_ rnd_ fw_ re_ pul- "
        "ico- p8e- csk- key- fc- dapi",
        r"(?=\w{0,40}?[A-Za-z0-9]{22})(?=[a-z_]*+[A-Z0-9]|[a-z]{30})\w{22,}",
    ),
    _keys(
        "glpat- gldt- glft- glrt- glptt- glcbt- glffct- glimt- glagent- gloas- glsoat- GR1348941 GOCSPX- ya29. xai- "
        "pplx- nvapi- pypi-Ag tvly- dckr_pat_ dp.pt. dp.st. dt0c01. duffel_test_ duffel_live_ fio-u- PMAK- NRAK- "
        "HRKU- hvs. hvb. tk-us- pscale_tkn_ pscale_pw_ pscale_oauth_ xkeysib- sq0atp- sq0csp- sha256~ s-s4t2 dnkey- "
        "FLWSECK fo1_ tskey- AGE-SECRET-KEY-1",
        r"(?=[\w.-]{18})[\w=-]++(?:\.[\w=-]{2,})*",
    ),
    _keys("xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xoxc- xoxe.xox xapp-", r"[A-Za-z0-9-]{10,}"),
    _keys("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    _keys("SK", r"[a-f0-9]{32}\b"),
    _keys("AIza AQVN ATATT3 ATBB AKCp EZAK EZTK EAAM EAAC eyJrIjoi", r"[\w=-]{30,}"),
    _keys("cmVmdGtu ZXlKaGJHY2lPaU", r"[\w+/=-]{50,}"),
    _keys("pat", r"[A-Za-z0-9]{14}\.[a-f0-9]{64}"),
    _keys("pat. sat.", r"[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}"),
    _keys("v1.0-", r"[a-f0-9]{24}-[a-f0-9]{146}"),
    _keys("LTAI", r"[A-Za-z0-9]{12,20}\b"),
    _keys("API-", r"[A-Z0-9]{26}\b"),
    _keys("A3-", r"[A-Z0-9]{6}-[A-Z0-9-]{29,30}\b"),
    _keys("whsec_ ABSK bedrock-api-key- glc_ ops_eyJ sntrys_ fm1a_ fm1r_ fm2_", r"[\w+/=]{24,}"),
    _keys("SG.", r"[\w-]{20,}\.[\w-]{20,}"),
    _keys("eyJ", r"[\w-]{8,4000}+\.[\w-]{8,}\.[\w-]*(?:\.[\w-]{8,}){0,2}"),  # JSON web tokens
    _keys("LS0tLS1CRUdJTi", r"(?=[\w+/]{0,24}(?:UFJJVkFURS|BSSVZBVEUg|QUklWQVRFI))[\w+/=]{40,}"),  # A key in Base64
    Pattern((":aa",), r"(?<=\d{8}):(AA[\w-]{30,})"),  # Telegram
    Pattern(("q~",), r"(?<=(?<![\w~.])([\w~.]{3}\d))(Q~[\w~.-]{31,34})(?![\w~])", bool),  # Microsoft Entra
    Pattern((".atlasv1.",), r"\.atlasv1\.([\w=-]{60,})"),
    Pattern(("hooks.slack.com/",), r"hooks\.slack\.com/\w+/([\w/+]{20,})", _is_filled_in),
    Pattern(("/api/webhooks/", "/incomingwebhook/"), r"(?i)/(?:api/webhooks|incomingwebhook)/\w+/([\w-]{30,})"),
]

_BODY = r"(?:[^-]|-(?!----))"
_LINE = r"[A-Za-z0-9+/=]"
_PRIVATE_KEYS = [
    Pattern(
        ("--begin ", "-- begin "),
        rf"-+ ?BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)? ?-{{4,5}}\s*+"
        rf"(?|({_BODY}{{16,30000}}?)\s{{0,40}}-{{4,6}} ?END"
        rf"|(?:[\w-]+: [^\n]*\s+){{0,3}}((?:\s{{0,40}}+{_LINE}{{16,}})+))",  # A key may be cut short at either end.
        _is_key_material,
    ),
    Pattern(
        ("--end ",),
        rf"(?=--END [A-Z0-9 ]{{0,30}}PRIVATE KEY)"
        rf"(?<=((?:{_LINE}{{40,100}}\s{{1,40}}){{1,200}}{_LINE}{{1,100}})\s{{1,40}}-{{2,3}})",
        bool,
    ),
    Pattern(("private-lines:",), r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{16,}\s*)+)", bool),
    Pattern(("-----begin openvpn",), rf"-+BEGIN OpenVPN Static key V1-+\s*({_BODY}{{16,2000}})", _is_key_material),
    Pattern(("$2a$", "$2b$", "$2y$", "$6$", "$apr1$", "$argon2"), r"\$\w{1,8}\$([\w./$=,+]{28,300})", _is_filled_in),
]

_IN_REQUESTS = [
    Pattern(("://",), r"""://[^\s/:"'`]{0,100}:([^\s"'`/]{3,200})@(?=[\w.\[${-]|/\w+\?)"""),
    Pattern(("://",), r"""://[\w.-]{1,60}:(?!\d+/)([^\s"'`]{3,200})@(?=[\w.-]+[:/])""", _is_chosen),
    Pattern(("://",), r"(?<=https?)://([A-Za-z0-9]{24,200})(?::(?:x-oauth-basic)?)?@(?=\w)", _is_filled_in),
    Pattern(("@tcp(", "@unix("), r"""(?<=[\s"'=][\w.-]{1,40}:([^\s"':]{3,100}))@"""),
    Pattern(("jdbc:oracle:", "sqlplus "), r"\S{1,40}?[: ]\w+/([^\s@/]{3,100})@"),
    Pattern(("bearer ",), r"(?i)bearer +([\w+/=.~-]{8,})(?<![.])", _is_chosen),
    Pattern(
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?\]? ?[:=,] ?(?:{_QUOTE})?"
        r"(?:basic|token|bearer|api-?key|bot|key) ([\w+/=.~:-]{8,})",
    ),
    Pattern(
        ("cookie",),
        rf"(?i)cookie(?:{_QUOTE})?:? (?:{_QUOTE})?"
        r"(?:[\w.-]{1,60}=(?:([\w%+/=.|:~-]{12,}+)|[^\s;]{0,200}+)(?:; ?)?){1,50}",
        _is_chosen,
    ),
    Pattern(("sig=", "signature=", "appid="), r"(?i)(?<=[?&;](?:x-amz-|x-goog-)?)\w+=([\w%+/=-]{16,})", _is_filled_in),
]

_IN_COMMANDS = [
    _option("curl", "-[sSLkfiv]*[uU]|--user|--proxy-user", rf"""(?|["']?([\w-]{{20,200}}):(?![^\s"'])|{_LOGIN})"""),
    _option("http ,https ", "-a|--auth", _LOGIN),
    # After these, `-p` and a space ask for the password, and the next word is something else.
    _option("mysql,mysqldump,mysqladmin,mysqlimport,mysqlsh,mariadb,7z,7za,unrar", r"-p(?!\s|[\"'],|\d+:\d)"),
    _option("sshpass,mongo,mongosh,mongodump,mongorestore,mongoexport,mongoimport,cqlsh,cypher-shell", "-p"),
    _option("docker login,podman login,registry login,az login,oc login,cf login,skopeo login,twine upload", "-p"),
    _option("redis-cli,valkey-cli", "-a|AUTH"),
    Pattern(("put-parameter ",), rf"(?=[^\n]{{0,600}}SecureString)put-parameter{_LATER}--value {_WORD}"),
    Pattern(("convertto-securestring ",), rf"(?i)convertto-securestring (?:-string )?(?!-){_WORD}"),
    Pattern((" login ",), rf"(?<=wandb|vault|doctl|netlify) login (?!-){_WORD}", _is_chosen),
    _option("sqlcmd,bcp,zip,unzip,mosquitto_pub,mosquitto_sub,ipmitool", "-P"),
    _option("ldapsearch,ldapmodify,ldapadd,ldapdelete,ldapwhoami", "-w"),
    _option("ssh-keygen", "-[NP]"),
    _option("secret set", "-b|--body"),
    _option("smbclient", "-U", r"""["']?[^\s%]{1,60}%([^\s"']{3,200})"""),
    Pattern(("pass:",), rf"""(?<=-pass(?:in|out|word)? ["']?)pass:{_WORD}"""),
    Pattern(("htpasswd ",), rf"htpasswd(?: -\w+){{0,4}}? -\w*b\w*(?: -\w+){{0,4}}(?: [^\s|;&>]+){{1,2}} {_WORD}"),
    Pattern(("add_user ", "change_password "), rf"(?<=rabbitmqctl )\w+ \S+ {_WORD}"),
    Pattern(
        ("echo ", "printf "),
        rf"\w+ (?:-n |'%s' )?{_WORD} ?\|[^\n|;]{{0,200}}?(?:sudo -k?S|--password-stdin|--stdin|--with-token)",
    ),
    Pattern(("echo ",), rf"echo {_LOGIN} ?\| ?(?:sudo )?chpasswd"),
    Pattern(("identified ",), rf"(?i)identified (?:with \w+ )?by {_QUOTE}([^\n\"']{{3,200}}?){_QUOTE}"),
]

_UNSPACED = r"""[^\s"']{3,200}"""
_ARGUMENT = r"(?:\{[^{}\n]{0,200}\}|[^\n,(){}]{1,200}), ?"
_STRING = rf"{_QUOTE}([^\s\"']{{3,200}}?){_QUOTE}"
_IN_FILES = [
    Pattern(
        ("auth=(", "auth = (", "auth(", "login(", "credential(", "credentials(", "authenticate(", "getconnection("),
        rf"(?i)(?<!www)[\w =]{{1,20}}\((?:{_ARGUMENT}){{1,2}}{_STRING}\)",
    ),
    Pattern(("jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode("), rf"[\w.]+\({_ARGUMENT}{_STRING}"),
    Pattern(("mysqli(", "mysqli_connect(", "new pdo("), rf"[\w ]+\((?:{_ARGUMENT}){{2}}{_STRING}"),
    Pattern(
        ("login ",),  # netrc
        rf"(?<=(?:machine \S{{1,100}}|default)\s{{1,20}})login \S{{1,100}}\s+password ({_UNSPACED})",
    ),
    Pattern((":5432:", ":*:"), rf"(?<=(?:\A|\s)[\w.*-]{{1,100}}):[\d*]+:[\w*-]+:[\w*-]+:({_UNSPACED})"),  # pgpass
]

PATTERNS = [*_SERVICE_KEYS, *_PRIVATE_KEYS, *_IN_REQUESTS, *_IN_COMMANDS, *_IN_FILES]
