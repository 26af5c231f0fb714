"""Random work on two copies of a study, against a simple model of what must be kept."""

import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom, save
from studies import in_process, mentions, rows

import retinal_vessels as rv

SIZE = 64
HIDDEN = ".retinal-vessels"


@dataclass
class Copy:
    """`work` has, for each photograph, reading and finding, the numbers of the standing edits."""

    folder: Path
    work: dict = field(default_factory=dict)
    replaced: set = field(default_factory=set)

    def edit(self, what, number):
        self.replaced |= self.work.get(what, set())
        self.work[what] = {number}

    def join(self, other):
        self.replaced |= other.replaced
        for what in {*self.work, *other.work}:
            both = self.work.get(what, set()) | other.work.get(what, set())
            self.work[what] = both - self.replaced


class World:
    """Photographs are known by their seed. Each edit's value is made from its number."""

    def __init__(self, root, rng):
        self.root, self.rng, self.numbers = root, rng, count(1)
        self.seeds, self.gone = {}, []
        self.copies = [Copy(root / "one"), Copy(root / "two")]
        for _ in range(3):
            self.take(self.new_name())
        self.rerun(self.copies[0])
        shutil.copytree(root / "one", root / "two")
        for copy in self.copies:
            self.back_up(copy)

    def new_name(self):
        return f"{self.rng.choice(['', 'p/'])}name{next(self.numbers):03}.png"

    def take(self, name):
        self.seeds[name] = next(self.numbers)
        save(self.root / "in" / name, phantom(self.seeds[name], SIZE).image)

    def move(self, old, new):
        (self.root / "in" / new).parent.mkdir(exist_ok=True)
        (self.root / "in" / old).rename(self.root / "in" / new)
        self.seeds[new] = self.seeds.pop(old)

    def some_name(self):
        return self.rng.choice(sorted(self.seeds))

    def rename(self, copy):
        self.move(old := self.some_name(), self.new_name())
        self.gone.append(old)

    def swap(self, copy):
        first, second = self.rng.sample(sorted(self.seeds), 2)
        for old, new in ((first, "t.png"), (second, first), ("t.png", second)):
            self.move(old, new)

    def retake(self, copy):
        self.move(old := self.some_name(), self.new_name())
        self.take(old)

    def edit(self, copy):
        name, number = self.some_name(), next(self.numbers)
        reading, finding = self.rng.choice(["first", "second"]), self.rng.choice(["note", "mask"])
        study = rv.open_study(copy.folder, grader=self.rng.choice("AB"), reading=reading)
        try:
            study.history(name)
        except rv.InputError:  # it is new, or has gone to another folder
            self.rerun(copy)
        if finding == "note":
            study.review(name, "accepted", note=str(number))
        else:
            study.correct(name, vessels=self.mask(number))
        study.close()
        copy.edit((self.seeds[name], reading, finding), number)

    def set_diameter(self, copy):
        name, number = self.some_name(), next(self.numbers)
        settings = rv.PhotographSettings(diameter=SIZE + number / 100)
        rv.run_batch(self.root / "in" / name, copy.folder, settings=settings)
        self.rerun(copy)
        copy.edit((self.seeds[name], "first", "diameter"), number)

    def rerun(self, copy):
        rv.run_batch(self.root / "in", copy.folder, overrule=True)

    def lose_cache(self, copy):
        shutil.rmtree(copy.folder / HIDDEN, ignore_errors=True)

    def back_up(self, copy):
        shutil.rmtree(backup := copy.folder.with_suffix(".backup"), ignore_errors=True)
        shutil.copytree(copy.folder, backup)

    def restore_cache(self, copy):
        backup = copy.folder.with_suffix(".backup")
        if (backup / HIDDEN).exists():
            shutil.copytree(backup / HIDDEN, copy.folder / HIDDEN, dirs_exist_ok=True)

    def restore_masks(self, copy):
        backup = copy.folder.with_suffix(".backup")
        for mask in backup.rglob("*_vessels.png"):
            if (target := copy.folder / mask.relative_to(backup)).exists():
                shutil.copy(mask, target)

    def join(self, copy):
        other = self.copies[copy is self.copies[0]]
        shutil.copytree(other.folder / "edits", copy.folder / "edits", dirs_exist_ok=True)
        copy.join(other)

    def mask(self, number):
        mask = phantom(0, SIZE).truth
        mask[0] = [bit == "1" for bit in f"{number:0{mask.shape[1]}b}"]
        return mask

    def check(self, copy):
        self.rerun(copy)
        table = rows(copy.folder)
        assert list(table) == sorted(self.seeds)
        for reading in ("first", "second"):
            study = rv.open_study(copy.folder, reading=reading)
            for name, seed in self.seeds.items():
                self.check_eye(copy, study.eye(name), seed, reading)
            study.close()
        for name in set(self.gone) - set(self.seeds):
            assert not mentions(copy.folder, Path(name).stem)

    def check_eye(self, copy, eye, seed, reading):
        notes, masks = (copy.work.get((seed, reading, what), ()) for what in ("note", "mask"))
        diameters = copy.work.get((seed, "first", "diameter"), ())
        assert np.array_equal(eye.photograph.pixels, phantom(seed, SIZE).image)
        assert eye.record.note == (str(max(notes)) if notes else "")
        assert eye.photograph.settings.diameter == (
            SIZE + max(diameters) / 100 if diameters else None
        )
        assert eye.corrected == (["vessels"] if masks else [])
        assert not masks or np.array_equal(eye.vessels.mask, self.mask(max(masks)))
        assert ("Conflict" in eye.record.message) == (max(map(len, (notes, masks, diameters))) > 1)
        if reading == "first":
            assert np.array_equal(rv.read_mask(copy.folder / eye.row()["mask"]), eye.vessels.mask)
            predicted = eye.record["vessels"].predicted
            assert np.array_equal(eye.vessels.probability >= 0.5, predicted)


ACTIONS = ["edit"] * 8 + ["join", "swap"] * 2
ACTIONS += [
    "rename",
    "retake",
    "set_diameter",
    "rerun",
    "lose_cache",
    "back_up",
    "restore_cache",
    "restore_masks",
]


@pytest.mark.parametrize(
    "seed", [0, 17, *range(100, 100 + int(os.getenv("RETINAL_VESSELS_SEEDS", "0")))]
)
def test_random_work_is_all_kept(tmp_path, monkeypatch, seed):
    in_process(monkeypatch)
    rng = random.Random(seed)
    world = World(tmp_path, rng)
    for _ in range(30):
        action, copy = rng.choice(ACTIONS), rng.choice(world.copies)
        print(action, copy.folder.name)
        getattr(world, action)(copy)
    for copy in world.copies:
        world.check(copy)


KILLER = """
import os, shutil, sys, numpy as np
import retinal_vessels as rv, retinal_vessels.study.study
from retinal_vessels.study.storage.database import Database

def dying(function):
    def call(*arguments):
        result = function(*arguments)
        global left
        left -= function is not put or arguments[1] in ("edits", "slots", "bookmarks")
        if left == 0:
            os._exit(9)
        return result
    return call

put, left = Database.put, -1
rv.open_study(shutil.copytree(sys.argv[1], sys.argv[1] + ".warm") + "/results").close()
os.replace, os.fsync, Database.put = dying(os.replace), dying(os.fsync), dying(put)
for attempt in range(1, 1000):
    folder = f"{sys.argv[1]}-{attempt}"
    shutil.copytree(sys.argv[1], folder)
    if os.fork() == 0:
        left = attempt
        study = rv.open_study(folder + "/results")
        study.history("edited.jpg")
        os.rename(folder + "/photographs/edited.jpg", folder + "/photographs/renamed.jpg")
        study.history("renamed.jpg")
        study.correct("a.jpg", vessels=np.eye(200, 220, dtype=bool))
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != 9:
        sys.exit(status)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_being_killed_at_any_write_of_a_migration_a_rename_or_an_edit_loses_nothing(tmp_path):
    saved = Path(__file__).parents[1] / "saved/results-unversioned.zip"
    shutil.unpack_archive(saved, tmp_path / "s")
    before = {n: rv.read_mask(tmp_path / f"s/results/{n}_vessels.png") for n in ("a", "edited")}
    subprocess.run([sys.executable, "-c", KILLER, tmp_path / "s"], check=True)
    corrected = []
    for attempt in range(1, len(list(tmp_path.glob("s-*"))) + 1):
        study = rv.open_study(results := tmp_path / f"s-{attempt}/results")
        eye = study.eye("a.jpg")
        corrected.append("vessels" in eye.corrected)
        expected = np.eye(200, 220, dtype=bool) if corrected[-1] else before["a"]
        assert np.array_equal(eye.vessels.mask, expected)
        assert np.array_equal(rv.read_mask(results / "a_vessels.png"), expected)
        (other,) = results.parent.glob("photographs/*ed.jpg")
        assert np.array_equal(study.eye(other.name).vessels.mask, before["edited"])
        assert np.array_equal(rv.read_mask(results / f"{other.stem}_vessels.png"), before["edited"])
    assert len(corrected) > 20 and corrected == sorted(corrected) and sum(corrected) > 2
