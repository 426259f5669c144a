"""`synth`: a set of generated palms alone."""

from pathlib import Path

from palmaug.pipeline.generated import generated_sources
from palmaug.pipeline.shards import assemble, check_room, sharded
from palmaug.pipeline.workers import Workers
from palmaug.pipeline.workspace import Workspace
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Count, Recipe, Seed
from palmaug.store.folder import earlier, lock_set
from palmaug.store.manifest import Manifest, Plan
from palmaug.system.files import StrPath, checked


def synth(
    palms: int,
    out: StrPath,
    recipe: StrPath | Recipe = "generated",
    *,
    samples: int | None = None,
    size: int | None = None,
    colour: bool = False,
    seed: int = 0,
    lazy: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Make a set of generated palms, which belong to nobody and so may be passed on.

    Parameters
    ----------
    palms : int
        How many. Times `samples` it may be 300,000 at most.
    out : path
        A new or empty folder. The same call again finishes an interrupted set.
    recipe : name, path or Recipe
        Gives the variants, and the defaults of `samples` and `size`.
    samples : int, optional
        Captures of each palm.
    size : int, optional
        The images' side in pixels, from 16 to 512.
    colour : bool
        Give the images three equal planes, to go with a set in colour.
    seed : int
        Another seed gives other palms.
    lazy : bool
        Store the captures alone, and make their variants when they are read.
    jobs, scheduler, progress
        As for `palmaug.build`.

    Returns
    -------
    Manifest
        All its palms lie in the part `train`.

    Examples
    --------
    >>> palmaug.synth(10, "generated", samples=3, jobs=1)
    <palmaug Manifest: 30 photos of 10 palms, recipe generated>
    """
    out, seed = Path(out).absolute(), checked(seed, Seed, "seed")
    palms = checked(palms, Count, "palms")
    recipe = recipes.amend(recipes.load(recipe), "synthetic", palms=palms, samples=samples, remixed=0, adapt=False)
    recipe = recipes.amend(recipe, "roi", size=size, colour=colour or None)
    sources = generated_sources(recipe.synthetic, seed)
    plan = Plan(recipe=recipe, seed=seed, input="roi", lazy=lazy, layout="generated", notes=(), sources=sources)
    plan = sharded(plan, None)
    check_room(out, earlier(out, plan) or plan)
    with lock_set(out), Workers(jobs, scheduler, len(plan.members())) as workers:
        return assemble(plan, Workspace(None, {}, out, workers, progress))
