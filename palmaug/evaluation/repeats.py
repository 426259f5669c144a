"""Which results are repeats of one another, and what methods and tests are called in a table or a plot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from pathlib import PurePosixPath

from palmaug.errors import PalmaugError, some
from palmaug.evaluation.results import Evaluation, Results, Setup, loaded

MOST_LISTED = 10  # seeds, folds or splits in a footnote

NamedResults = Results | Mapping[str, Results]


@dataclass
class Repeats:
    """Results of one method on one test, which differ only by seed or fold."""

    stated_name: str | None  # a key of the caller's dict
    setup: Setup
    results: list[Evaluation] = field(default_factory=list)

    @property
    def test(self) -> str:
        return self.setup.test

    @property
    def is_named(self) -> bool:
        """False for runs that have only their folders' names."""
        return self.stated_name is not None or self.results[0].name != self.results[0].run

    @property
    def name(self) -> str:
        return self.stated_name or (self.results[0].name if self.is_named else self.results[0].model)

    def repeat_name(self, result: Evaluation) -> str:
        """With its seed and its fold, and the split's name where nothing else tells the repeats apart."""
        draws = [(each.seed, each.fold) for each in self.results]
        other_split = len({each.split for each in self.results}) > 1 and draws.count((result.seed, result.fold)) > 1
        details = {"seed": result.seed, "fold": result.fold, "split": result.split if other_split else None}
        named = [f"{detail} {value}" for detail, value in details.items() if value is not None]
        return ", ".join([self.stated_name or result.name, *named])

    @property
    def draws(self) -> frozenset[str | None]:
        """The seeds and folds of the test's split that it covers."""
        return frozenset(result.draw for result in self.results)

    def cautions(self, every: Sequence["Repeats"]) -> list[str]:
        """Its caveats; and its splits, where other methods on its test cover others."""
        caveats = [result.caveat for result in self.results if result.caveat]
        if any(other.test == self.test and other.draws - self.draws for other in every):
            splits = some(sorted({str(result.split) for result in self.results}), MOST_LISTED)
            caveats.append(f"this was tested on {splits}, and not on all the seeds or folds of the other methods")
        return list(dict.fromkeys(caveats))


def what_is_averaged(groups: Sequence[Repeats]) -> str | None:
    """Such as `3 repeats (seeds 0, 1, 2)`."""
    means = [group.results for group in groups if len(group.results) > 1]
    details = []
    for detail in ("seed", "fold"):
        varied = [values for own in means if len(values := {getattr(each, detail) for each in own} - {None}) > 1]
        if varied:
            details.append(f"{detail}s {some(list(map(str, sorted(set().union(*varied)))), MOST_LISTED)}")
    counts = " or ".join(map(str, sorted(set(map(len, means)))))
    return f"{counts} repeats" + (f" ({'; '.join(details)})" if details else "") if means else None


def in_repeats(results: NamedResults) -> list[Repeats]:
    """In the order given. A result that is given twice counts once."""
    named = {str(name): own for name, own in results.items()} if isinstance(results, Mapping) else {None: results}
    groups: dict[object, Repeats] = {}
    for name, own in named.items():
        for result in loaded(own):
            setup = result.setup or Setup(result.group)
            group = groups.setdefault(result.group if name is None else (name, setup), Repeats(name, setup))
            if result not in group.results:
                group.results.append(result)
    if not groups:
        raise PalmaugError("there are no results; give those of palmaug.evaluate, or their JSON files")
    return list(groups.values())


def labels_of_methods(groups: Sequence[Repeats]) -> list[str]:
    """One for each group. Groups share a label if they are one method on different tests."""
    # A stated name joins results across tests; runs without one must also agree in their settings.
    keys = [(group.name, None if group.is_named else group.setup.method) for group in groups]
    places = Counter(zip(keys, (group.test for group in groups), strict=True))
    twice = {key for (key, _), count in places.items() if count > 1}  # then how each was trained tells them apart
    methods = [
        (group.name, group.setup.method, group.setup.input) if key in twice else key
        for key, group in zip(keys, groups, strict=True)
    ]
    labels: dict[object, str] = {}
    for method, group in zip(methods, groups, strict=True):
        first, shared = group.results[0], len({each for each in methods if each[0] == group.name}) > 1
        labels.setdefault(method, f"{group.name} ({first.run})" if shared and first.run else group.name)
    found = [labels[method] for method in methods]
    if len({group.test for group in groups}) == 1:
        return _numbered(found)
    for (label, _), count in Counter(zip(found, (group.test for group in groups), strict=True)).items():
        if count > 1:
            raise PalmaugError(
                f"{count} results on one test are called {label!r}, and are not known to be repeats; give each method "
                "its own name, with evaluate(..., name=) or in a dict"
            )
    return found


def labels_of_tests(groups: Sequence[Repeats], style: str) -> dict[str, str]:
    """A label for each test. "whole" tells all, "set" its set where that is enough, and "condition" what differs."""
    tests: dict[str, list[Evaluation]] = {}
    for group in groups:
        tests.setdefault(group.test, []).extend(group.results)
    paths = {test: PurePosixPath(results[0].set.replace("\\", "/")) for test, results in tests.items()}
    names = Counter(path.name for path in set(paths.values()))
    words = {
        test: [path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}", *_details(tests[test])]
        for test, path in paths.items()
    }

    def label(own: list[str]) -> str:
        rivals = [other for other in words.values() if style == "condition" or other[0] == own[0]]
        distinct = [word for word in own if not all(word in other for other in rivals)]
        if style == "set":
            return ", ".join([own[0], *distinct])
        return ", ".join(distinct if style == "condition" and distinct else own)

    return dict(zip(tests, _numbered([label(own) for own in words.values()]), strict=True))


def _numbered(labels: list[str]) -> list[str]:
    """Labels that recur get a number."""
    return [
        f"{each} #{labels[: k + 1].count(each)}" if labels.count(each) > 1 else each for k, each in enumerate(labels)
    ]


def _details(results: Sequence[Evaluation]) -> list[str]:
    """Of one test. Its folds go by what their splits' names share."""
    first, splits = results[0], list({result.split or "" for result in results})
    split = splits[0] if len(splits) == 1 else commonprefix(splits).rstrip("-_.")  # noqa: RUF071  (no paths)
    part = first.part and (f"{first.part} of {split}" if split not in ("", "default") else first.part)
    return [*filter(None, [part]), *first.conditions]
