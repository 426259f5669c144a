"""Which protocol suits a set's photos, and whether they have what it needs."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from palmaug.errors import PalmaugError, some, unknown
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.sources.sessions import session_order
from palmaug.sources.source import Source, natural, number


def protocol_for(sources: Sequence[Source], rule: SplitRule, *, format_1: bool = False) -> Protocol:
    """The rule's protocol, or the one that suits these photos; an error if they lack what it needs.

    The default split of a set of format 1 stays as it was: by session only if every photo has one, whatever its name.
    """
    photos = _real(sources)
    protocol = rule.protocol or _suited(photos, rule, format_1)
    if not photos:  # generated palms alone, which all train
        return protocol
    if protocol == "subject" and (stray := next((each for each in photos if each.subject is None), None)):
        raise PalmaugError(
            f"the subject protocol needs each photo's subject, and that of {stray.path} is unknown; use the palm "
            "protocol, or build with a --pattern or labels file that gives `subject`"
        )
    if (field := {"session": "session", "given": "part"}.get(protocol)) and not any(getattr(p, field) for p in photos):
        raise PalmaugError(
            f"the {protocol} protocol needs each photo's {field}, and that of {photos[0].path} is unknown; use the "
            f"photo protocol, or build with a --pattern or labels file that gives `{field}`"
        )
    if protocol == "session" and rule.train_session:
        names = sorted({source.session for source in sources if source.session}, key=natural)
        if not any(same_session(name, rule.train_session) for name in names):
            raise unknown("session", rule.train_session, names[:20])
    return protocol


def check_session_order(sources: Sequence[Source], rule: SplitRule) -> None:
    """Under `session`, either the rule or the names must tell which of a palm's sessions trains."""
    for sessions in _sessions_by_palm(_real(sources)).values():
        if not rule.train_session and session_order(sessions) is None:
            names = sorted(sessions, key=natural)
            raise PalmaugError(
                f"the names of the sessions {some([repr(name) for name in names])} do not tell which came first\n"
                "say which one trains with --train-session NAME, or name them by number or as YYYY-MM-DD"
            )


def check_default_split(sources: Sequence[Source], rule: SplitRule, *, format_1: bool = False) -> None:
    """Refuse, before a build, what could not be split after it."""
    if protocol_for(sources, rule, format_1=format_1) == "session" and not format_1:
        check_session_order(sources, rule)


def training_session(sessions: Collection[str], rule: SplitRule, format_1: bool) -> str | None:
    """Of one palm's sessions, the one that trains. None if it lacks the one that the rule names."""
    if rule.train_session:
        return next((name for name in sessions if same_session(name, rule.train_session)), None)
    order = sorted(sessions, key=natural) if format_1 else session_order(sessions)
    return order[0] if order else None


def same_session(one: str, other: str) -> bool:
    return number(one.strip().casefold()) == number(other.strip().casefold())


def _suited(photos: Sequence[Source], rule: SplitRule, format_1: bool) -> Protocol:
    if rule.train_session:
        return "session"
    if rule.train is not None or rule.test is not None:
        return "photo"
    if any(photo.part for photo in photos):
        return "given"
    revisited = any(len(sessions) > 1 for sessions in _sessions_by_palm(photos).values())
    return "session" if revisited and (not format_1 or all(photo.session for photo in photos)) else "photo"


def _real(sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if source.ok and not source.synthetic]


def _sessions_by_palm(photos: Sequence[Source]) -> dict[str | None, set[str]]:
    sessions = defaultdict(set)
    for photo in photos:
        if photo.session:
            sessions[photo.palm].add(photo.session)
    return sessions
