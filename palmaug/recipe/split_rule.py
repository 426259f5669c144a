"""How a recipe or `palmaug split` asks for a split."""

from typing import Annotated, Literal

from msgspec import Meta

from palmaug.recipe.families import Settings

Protocol = Literal["photo", "session", "subject", "palm", "given", "paper"]
Size = Annotated[int, Meta(ge=0, le=10**9)] | Annotated[float, Meta(ge=0, le=1)]
"""Of a part: a whole number is a count and a fraction is a share."""


class SplitRule(Settings, frozen=True):
    """How to split. Without a protocol: `given` where the photos have parts, else `session` or `photo`."""

    protocol: Protocol | None = None
    train: Size | None = None
    val: Size | None = None
    test: Size | None = None
    first: bool = False
    train_session: Annotated[str, Meta(min_length=1, max_length=4096)] | None = None

    def __post_init__(self) -> None:
        sizes = [self.train, self.val, self.test]
        shares = sum(size for size in sizes if isinstance(size, float))
        if shares > 1 + 1e-9 or (all(isinstance(size, float) for size in sizes) and shares < 1 - 1e-9):
            raise ValueError(f"the shares of train, val and test add up to {shares:g}, not 1")
        if self.train == 0 or (self.train is None and shares > 1 - 1e-9):
            raise ValueError("the sizes leave nothing for `train`")
        if self.train_session and self.protocol not in (None, "session"):
            raise ValueError(f"`train_session` belongs to the protocol `session`, not to `{self.protocol}`")
        protocol = "session" if self.train_session else self.protocol
        if protocol in ("session", "given") and (self.train is not None or self.test is not None):
            raise ValueError(f"under `{protocol}` the photos' labels decide train and test; only `val` takes a size")
        if self.protocol == "paper" and self.first:
            raise ValueError("`paper` draws images at random, so it takes no `first`")
