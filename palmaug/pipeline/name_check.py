"""Names propose, pictures check: what a build does where the pictures show that its labelling is wrong as a whole.

It takes a labelling that they confirm, or parts the palms, or stops. It never moves or drops a single photo for failing
to match, which would flatter every later test, and it changes nothing that the user stated.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from palmaug.errors import counted, some
from palmaug.matching.suspects import Groups
from palmaug.recipe.recipes import Hand
from palmaug.sources.groups import members, numbered
from palmaug.sources.labels.identity import NoIdentities, grouped
from palmaug.sources.labels.offers import Offer, Undecided, for_both_hands, offers_for
from palmaug.sources.labels.patterns import FIELDS
from palmaug.sources.source import Identity, Source
from palmaug.sources.survey import Stated
from palmaug.splits.parts import PARTS

MIN_PHOTOS, MIN_SHARE = 2, 0.2  # of a name's photos that must show another palm; fewer are single mistakes
MIN_NAMES = 2  # that show a fault of the labelling
BOTH_HANDS_SHARE = 0.1  # of the names; with the look of a left and a right hand, so few are enough
HANDS_MARGIN = 0.03  # by which a person's two hands are more alike once one is mirrored
RENUMBERED_SHARE = 0.9  # of the names in two parts, that show other palms there
CONFIRMED_SHARE, CONFIRMED_SLACK = 0.8, 0.03  # of the photos agree with a labelling; and so few less than with the best

Mended = tuple[list[Source], str]  # the photos with their new labels, and a note that says so


def check_names(groups: Groups, stated: Stated, top: str) -> tuple[Groups, list[str]]:
    """The groups under labels that the pictures bear out, and notes. `top` is the source folder's name."""
    notes = []
    for mend in (_parts_apart, functools.partial(_confirmed_labelling, top=top), _hands_apart):
        if mended := mend(groups, stated):
            groups = Groups(groups.gallery, mended[0]).mirrored_back()
            notes.append(mended[1])
    if fault := _fault(groups):
        if not _is_stated(groups, stated):
            raise Undecided(fault, *_offers(groups, top))
        notes.append(f"the labels were kept as they are, but {fault}; see `palmaug audit`")
    elif _tells_little(groups) and len(groups.captures) >= MIN_PHOTOS * len(groups.mains) > 2 * MIN_NAMES:
        notes.append("most photos match no other, so the pictures could not check the names; see `palmaug audit`")
    return groups, notes


def twins(groups: Groups) -> list[list[int]]:
    """For each palm that has several names: one photo of it under each."""
    holders = defaultdict(list)
    for largest, *lesser in _palms_by_name(groups):
        least = max(MIN_PHOTOS, MIN_SHARE * sum(map(len, [largest, *lesser])))
        for photos in (largest, *(each for each in lesser if len(each) >= least)):
            holders[groups.palms[photos[0]]].append(int(photos[0]))
    return [photos for photos in holders.values() if len(photos) > 1]


def confirm(offers: Sequence[Offer], groups: Groups) -> tuple[list[Offer], list[str]]:
    """The offers, and the options among them that the pictures confirm."""
    if _tells_little(groups):
        return list(offers), []
    best = _agreeing(offers, groups, palms_a_name=1)
    if not best:
        best = _agreeing([each for offer in offers if (each := for_both_hands(offer))], groups, palms_a_name=2)
        offers = [*best, *offers]
    return list(offers), [offer.option for offer in best if not offer.unread]


def _agreeing(offers: Sequence[Offer], groups: Groups, palms_a_name: int) -> list[Offer]:
    shares = [_agreement(offer.labelling.identities, groups, palms_a_name) for offer in offers]
    least = max(CONFIRMED_SHARE, max(shares, default=0) - CONFIRMED_SLACK)
    return [offer for offer, share in zip(offers, shares, strict=True) if share >= least]


def _agreement(labels: Mapping[str, Identity], groups: Groups, palms_a_name: int) -> float:
    """The share of the photos that remain, once each palm may have one name and each name so many palms."""
    paths = [source.path for source in groups.sources]
    counts = Counter(
        (labels[path].palm, palm) for path, palm in zip(paths, groups.palms, strict=True) if path in labels
    )
    held, named, agreeing = Counter[str | None](), set(), 0
    for (name, palm), count in counts.most_common():
        if held[name] < palms_a_name and palm not in named:
            held[name] += 1
            named.add(palm)
            agreeing += count
    return agreeing / len(paths)


def _offers(groups: Groups, top: str) -> tuple[list[Offer], list[str]]:
    return confirm(offers_for(sorted(source.path for source in groups.sources), top), groups)


def _fault(groups: Groups) -> str | None:
    """What is wrong with most of the names, if anything is."""
    names, mixed, doubled = len(groups.mains), _mixed(groups), twins(groups)
    if _most(len(mixed), names):
        one, other = (groups.sources[photos[0]].path for photos in mixed[0][:2])
        return f"the pictures show several palms under {len(mixed):,} of the {names:,} names, such as {one} and {other}"
    if len(doubled) >= MIN_NAMES and _most(len(doubled), names - sum(len(each) - 1 for each in doubled)):
        one, other = (groups.sources[photo].path for photo in doubled[0][:2])
        return f"the pictures show {len(doubled):,} palms under several names each, such as {one} and {other}"
    return None


def _mixed(groups: Groups) -> list[list[np.ndarray]]:
    """Those of the names that hold several palms."""
    mixed = []
    for palms in _palms_by_name(groups):
        others = sum(len(photos) for photos in palms[1:] if groups.matched[photos[0]])
        if others >= max(MIN_PHOTOS, MIN_SHARE * sum(map(len, palms))):
            mixed.append(palms)
    return mixed


def _palms_by_name(groups: Groups) -> Iterator[list[np.ndarray]]:
    """For each name, the photos of each palm that it holds, the largest first."""
    for photos in members(groups.names):
        yield sorted((photos[own] for own in members(numbered(groups.palms[photos]))), key=len, reverse=True)


def _tells_little(groups: Groups) -> bool:
    """Whether most photos match nothing, as noise or freely turned crops do."""
    return bool(groups.matched.mean() < 0.5)


def _is_stated(groups: Groups, stated: Stated) -> bool:
    return 2 * sum(source.path in stated.palms for source in groups.sources) > len(groups.sources)


def _most(count: int, of: int) -> bool:
    return count >= min(MIN_NAMES, of) and 2 * count > of


def _parts_apart(groups: Groups, stated: Stated) -> Mended | None:
    """Where `test/0` is someone else than `train/0`, the later part's palms get names of their own."""
    if _tells_little(groups):
        return None
    photos = list(zip(groups.sources, groups.palms, strict=True))
    seen = {part: grouped((each.palm, palm) for each, palm in photos if each.part == part) for part in PARTS}

    def same_people(one: str, other: str) -> bool | None:
        """None where the two parts share too few names to tell."""
        names = seen[one].keys() & seen[other].keys()
        apart = sum(seen[one][name].isdisjoint(seen[other][name]) for name in names)
        return apart < RENUMBERED_SHARE * len(names) if len(names) >= MIN_NAMES else None

    numbering = {"train": "train"}  # the part whose numbering each follows
    for part in PARTS[1:]:
        verdicts = {other: same_people(other, part) for other in numbering}
        like = next((numbering[other] for other, same in verdicts.items() if same), None)
        numbering[part] = like or (part if False in verdicts.values() else "train")
    sources = [
        _renamed(each, palm=f"{own}/{each.palm}", subject=each.subject and f"{own}/{each.subject}")
        if (own := numbering[each.part or "train"]) != "train" and each.path not in stated.palms
        else each
        for each in groups.sources
    ]
    if not (names := {str(new.palm) for new, old in zip(sources, groups.sources, strict=True) if new is not old}):
        return None
    return sources, (
        f"the pictures show that the parts use the same names for different palms, so {len(names):,} got new ones: "
        f"{some(sorted(names), 3)}; if they are the same, say so with --layout or --pattern"
    )


def _confirmed_labelling(groups: Groups, stated: Stated, top: str) -> Mended | None:
    """Where most names hold several palms, and one other way to read the paths tells them apart."""
    if _is_stated(groups, stated) or not _most(len(_mixed(groups)), len(groups.mains)):
        return None
    offers, options = _offers(groups, top)
    right = [offer for offer in offers if offer.option in options]
    if not _agreeing(right, groups, palms_a_name=1):
        return None
    identities = right[0].labelling.identities
    if len(right) > 1 or not stated.by_names_alone or any(each.path not in identities for each in groups.sources):
        raise Undecided(str(_fault(groups)), offers, options)

    def relabelled(source: Source) -> Source:
        return _renamed(source, **{field: getattr(identities[source.path], field) for field in FIELDS})

    sources = [source if source.path in stated.palms else relabelled(source) for source in groups.sources]
    note = f"{_fault(groups)}; so the names were read as {right[0].option} does, which the pictures confirm"
    return _with_moved_photos(sources, stated), note


def _hands_apart(groups: Groups, stated: Stated) -> Mended | None:
    """Where a person's name stands for both hands, each becomes a palm."""
    sources, names = list(groups.sources), []
    for palms in _to_be_parted(groups):
        photos = [photo for photo in np.concatenate(palms).tolist() if sources[photo].path not in stated.palms]
        if not photos or any(sources[photo].hand for photo in photos):
            continue
        first, second = sorted(palms[:2], key=min)
        hands, name = _hands_seen(groups, first, second), str(sources[first[0]].palm)
        for photo in photos:
            side = _side_of(photo, first, second, hands, groups)
            own, hand = f"{name}_{(hands or 'ab')[side]}", hands and hands[side]
            sources[photo] = _renamed(sources[photo], palm=own, subject=sources[photo].subject or name, hand=hand)
        names.append(name)
    if not names:
        return None
    sources = _with_moved_photos(sources, stated)
    if _most(len(names), len(groups.mains)):  # then the other names are people's too
        sources = [each if each.subject else _renamed(each, subject=each.palm) for each in sources]
    return sources, (
        f"the pictures show two palms, such as both hands, under {counted(len(names), 'name')}, so each is now two: "
        f"{some(names, 3)}; if each is one palm, say so with --layout or --pattern"
    )


def _to_be_parted(groups: Groups) -> list[list[np.ndarray]]:
    """The names that hold two palms. Where only a few fall in two, each may as well be one palm with bad crops."""
    names, best = len(groups.mains), groups.gallery.best
    in_two = [palms for palms in _mixed(groups) if len(palms[1]) > max(1, sum(map(len, palms[2:])))]
    like_hands = sum(best(one, other, mirror=True) > best(one, other) + HANDS_MARGIN for one, other, *_ in in_two)
    many_hands = _most(like_hands, len(in_two)) and like_hands >= max(MIN_NAMES, BOTH_HANDS_SHARE * names)
    chosen = in_two if many_hands or _most(len(in_two), names) else []

    # The finder's word for left and right is enough by itself, but one photo may be its mistake.
    seen = [palms for palms in _palms_by_name(groups) if len(palms) > 1 and _hands_seen(groups, *palms[:2])]
    chosen += seen if _most(len(seen), names) else [palms for palms in seen if len(palms[1]) >= MIN_PHOTOS]

    # Sessions that don't match were numbered afresh, or taken too differently for this matcher.
    by_name = {groups.names[palms[0][0]]: palms for palms in chosen}
    return [palms for palms in by_name.values() if not _two_sessions(groups, *palms[:2])]


def _two_sessions(groups: Groups, one: np.ndarray, other: np.ndarray) -> bool:
    first, second = ({groups.sources[photo].session for photo in photos} for photos in (one, other))
    return first.isdisjoint(second)


def _hands_seen(groups: Groups, one: np.ndarray, other: np.ndarray) -> tuple[Hand, Hand] | None:
    """Which hand each shows, if the finder saw a left and a right one."""
    votes = (Counter(groups.sources[photo].seen_hand for photo in photos) for photos in (one, other))
    first, second = (each["left"] - each["right"] for each in votes)
    if first * second >= 0:
        return None
    return ("left", "right") if first > 0 else ("right", "left")


def _side_of(photo: int, first: np.ndarray, second: np.ndarray, hands: tuple[Hand, Hand] | None, groups: Groups) -> int:
    """0 or 1. A photo that matches neither goes by the hand that it shows, or else to the nearer."""
    if photo in first or photo in second:
        return int(photo in second)
    if hands and (hand := groups.sources[photo].seen_hand):
        return hands.index(hand)
    return int(groups.gallery.best(np.array([photo]), second) > groups.gallery.best(np.array([photo]), first))


def _with_moved_photos(sources: Sequence[Source], stated: Stated) -> list[Source]:
    """A labels file may have moved photos to a palm by the name that it now gets. Any other of that name clashes."""
    new, joined = {source.palm: source for source in sources if source.named}, list(sources)
    for photo, source in enumerate(sources):
        if source.palm in new and not source.named:
            if source.path not in stated.palms:
                raise NoIdentities(
                    f"{new[source.palm].subject} holds two palms, and {source.palm} exists too; rename it"
                )
            joined[photo] = _renamed(source, subject=new[source.palm].subject, hand=new[source.palm].hand)
    return joined


def _renamed(source: Source, **fields: object) -> Source:
    return source.having(**fields, named=source.as_named())
