"""What fine-tuning the anatomy's networks gains on its own camera, and costs on another."""

from collections.abc import Iterator

from common import Row, data

import retinal_vessels as rv


def fine_tuning() -> Iterator[Row]:
    wide = rv.open_anatomy(data() / "AV-WIDE")
    drive = {
        s: rv.open_anatomy(data() / "DRIVE" / s, data() / "RITE") for s in ("training", "test")
    }
    for_discs = {"AV-WIDE": wide[5:], "DRIONS-DB": rv.open_anatomy(data() / "DRIONS-DB")[::4]}
    for_kinds = {"RITE test": drive["test"], "GAVE": rv.open_anatomy(data() / "GAVE")[::5]}
    for method, score, name, training, tests in (
        ("disc", "disc_dice", "AV-WIDE", wide[:5], for_discs),
        ("kinds", "kinds_accuracy", "RITE training", drive["training"], for_kinds),
    ):
        models = {"Built in": "default", "Fine-tuned": rv.train_anatomy(training, method)}
        for test, cases in tests.items():
            row = {
                "Trained on": f"{len(training)} of {name}",
                "Scored on": f"{len(cases)} of {test}",
            }
            row["Score"] = f"`{score}`"
            for title, model in models.items():
                summary = rv.evaluate_anatomy(cases, **{f"{method}_model": model}).summary()
                row[title] = f"{summary.set_index('score')['value'][score]:.3f}"
            yield row
