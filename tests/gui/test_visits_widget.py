import numpy as np
from phantoms import save
from qtpy.QtCore import Qt
from studies import rows
from visits import visit

import retinal_vessels as rv


def test_visits_are_aligned_flicked_and_coloured(user, tmp_path):
    shots = {"p_1": {}, "p_2": {"arteries": 0.9, "blur": 1.5, "turn": 4}}
    for name, changes in shots.items():
        file = save(tmp_path / f"in/{name}.png", visit(**changes)[0])
        rv.run_batch(file, tmp_path / "out", measure=rv.MeasureSettings())
    panel = user.open("Workflow")
    panel.stage("Open").open(tmp_path / "out")
    user.settle()
    widget = panel.stage("Visits")
    user.settle()
    assert "no person" in widget.call_button.tooltip

    (sheet := tmp_path / "sheet.csv").write_text("file,person,eye,visit\np_1,p,R,1\np_2,p,R,2")
    widget.describe(sheet=sheet)
    user.settle(saved=True)
    assert rows(tmp_path / "out")["p_2.png"]["visit"] == "2"
    assert "p_2.png" in (tmp_path / "out/changes.csv").read_text("utf-8")

    user.click(widget.call_button)
    widget.show_view(0)
    first = user.layer("visit").data[100:500, 180:500, 1].astype(float)
    user.press(Qt.Key.Key_N)
    second = user.layer("visit").data[100:500, 180:500, 1]
    assert "p_2" in user.layer("visit").name
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] > 0.85
    red, _, blue, _ = user.layer("change").edge_color.T
    assert np.mean(blue - red > 0.4) > 0.1 > np.mean(red - blue > 0.4)

    user.drag(user.layer("change").data[40, 0])
    assert len(widget.profiles.canvas.figure.axes[0].lines) == 2
    panel.stage("Review")
    assert not (user.layer("visit").visible or user.layer("change").visible)
